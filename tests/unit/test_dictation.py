"""Spellings, long numbers, and where a transcript sounds like a name."""

import pytest

from heartsay_audio.dictation import long_numbers, spelled_words
from heartsay_audio.names import SoundAlike, accepted, sound_alikes, with_names
from heartsay_audio.spoken import spoken_form


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's Neve, N-I-A-M-H.", ["Niamh"]),
        ("That's S, E, A, N, I think.", ["Sean"]),
        ("A, double N, E and O K O R O", ["Anne", "Okoro"]),
        ("I, I, I, I can't.", []),
        ("J. R. R. Tolkien lived in the U.S.A.", []),
        ("Plan A or B, I said.", []),
    ],
)
def test_spelled_words(text, words):
    assert spelled_words(text) == words


@pytest.mark.parametrize("number", ["01632 960441", "555-201-8834", "0-7-7-0-0-9", "555, 201, 8834", "482913"])
def test_a_long_number_is_found_whole(number):
    assert long_numbers(f"It is {number}, I think.") == [number]


@pytest.mark.parametrize("text", ["in 1987", "$250000", "1,250,000 people", "3.141592", "May 5, 2019", "2019-2021"])
def test_a_year_or_an_amount_is_no_dictation(text):
    assert long_numbers(text) == []


def test_a_telephone_number_is_said_digit_by_digit_and_an_amount_is_not():
    assert spoken_form("It is 0163 960441.") == "It is zero one six three, nine six zero four four one."
    assert spoken_form("About 250000 live there.") == "About 250000 live there."


def doubted(start, end):
    return -8.0


def test_a_name_is_tried_over_the_words_that_sound_like_it_and_keeps_its_possessive():
    text = "I ate Keever's cake."
    assert with_names(text, sound_alikes(text, ["Bartholomew", "Caoimhe"], doubted)[:1]) == "I ate Caoimhe's cake."


def test_a_name_is_likelier_over_words_that_were_doubted():
    unsure, sure = (sound_alikes("Daxen rang.", ["Dagfinn"], each)[0] for each in (doubted, lambda start, end: 0.0))
    assert unsure.odds > sure.odds


def test_a_name_is_tried_as_it_sounds_and_written_as_it_is_spelled():
    (place, *_) = sound_alikes("Kiever rang.", ["Caoimhe"], doubted)
    assert (place.as_it_sounds, with_names("Kiever rang.", [place])) == ("Keeva", "Caoimhe rang.")


def test_a_longer_word_that_begins_with_a_name_is_not_that_name():
    assert with_names("Makoar won.", sound_alikes("Makoar won.", ["Makoa"], doubted)[:1]) == "Makoa won."


@pytest.mark.parametrize("name", ["Anh", "", "42"])
def test_a_name_of_too_few_sounds_is_never_tried(name):
    assert sound_alikes("It is an apple.", [name], doubted) == []


def test_a_whole_name_displaces_one_of_its_words():
    whole, part = SoundAlike("Nomvula Dlamini", 0, 18, 3.0), SoundAlike("Dlamini", 10, 18, 4.0)
    assert accepted({part: 0.0, whole: 0.0}) == [whole]


@pytest.mark.parametrize("text", ["Jon rang.", "Joan rang.", "J-O-H-N", ""])
def test_a_known_name_or_a_spelling_is_left_alone(text):
    assert sound_alikes(text, ["Jon", "Joan"], doubted) == []


def test_of_names_for_the_same_words_the_best_is_kept_and_one_that_fits_worse_is_not():
    best, rival, poor = (
        SoundAlike("Tigran", 0, 6, 0.6),
        SoundAlike("Tegan", 3, 9, 0.6),
        SoundAlike("Ngozi", 12, 16, 0.6),
    )
    assert accepted({rival: 5.0, best: 9.0, poor: -9.0}) == [best]
