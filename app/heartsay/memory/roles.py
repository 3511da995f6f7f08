"""The words for who someone is to the speaker, by which a name is tied to a role."""

PETS = "dog|puppy|cat|kitten|rabbit|hamster|parrot|horse|tortoise|turtle|goldfish|guinea pig|budgie|snake"
FAMILY = (
    "mother|mum|mom|father|dad|sister|brother|son|daughter|wife|husband|cousin|aunt|uncle|niece|nephew"
    "|grandmother|grandma|granny|gran|grandfather|grandpa|grandad|grandson|granddaughter|baby"
)

OTHERS = (
    "friend|partner|girlfriend|boyfriend|fiancée|fiancé|fiancee|fiance|neighbour|neighbor|boss|manager"
    "|colleague|coworker|flatmate|roommate|housemate|landlord|landlady|teacher|doctor|therapist|counsellor|counselor"
    "|supervisor|mentor|tutor|coach|psychiatrist|dentist"
)
