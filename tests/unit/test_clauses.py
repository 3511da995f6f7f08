import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.dialogue.clauses import clauses, written
from heartsay_audio.spoken import spoken_form


def test_sentences_are_cut_at_their_ends_only():
    stream = iter("Dr. Okoro ran 2.5 km. Her locker is number 48. Shall we go")
    pieces = clauses(stream)
    assert next(pieces) == "Dr. Okoro ran 2.5 km."
    assert next(stream) == "H"
    assert list(pieces) == ["er locker is number 48.", "Shall we go"]


def test_the_first_clause_goes_before_its_sentence_ends():
    text = "Oh, that is a lot, and it keeps coming. Next time, tell me sooner."
    assert list(clauses(text)) == ["Oh, that is a lot,", "and it keeps coming.", "Next time, tell me sooner."]


def test_a_long_first_sentence_is_cut_between_phrases():
    assert list(clauses("You play the cello in a small band.")) == ["You play the cello", "in a small band."]
    assert list(clauses("A crusty roll or a slice would go well.")) == ["A crusty roll or a slice", "would go well."]
    assert list(clauses("I am so very glad you are home.")) == ["I am so very glad you are home."]


def test_an_ellipsis_stays_whole():
    assert list(clauses("Well... Mrs Adair paid.")) == ["Well... Mrs Adair paid."]


def test_markup_is_not_spoken():
    assert list(clauses("## Packing\n- **Warm** socks 🧦\n- a `torch`")) == ["Packing.", "Warm socks.", "a torch"]


@pytest.mark.parametrize(
    ("chunks", "said"),
    [
        (["<thi", "nk>They sound tired.</th", "ink>Have an early night."], ["Have an early night."]),
        (["<think>They sound tired. ", "Very tired."], []),
        ("[sad; comfort] I hear you.", ["I hear you."]),
        ("Say [[h@loU]] now.", ["Say now."]),
        ("?!", []),
        ("   ", []),
    ],
)
def test_reasoning_and_notes_are_not_spoken(chunks, said):
    assert list(clauses(chunks)) == said


@given(st.lists(st.sampled_from(["well,", "and", "to", "2.5", "Dr.", "end.", "why?", "a", "so...", "word"])), st.data())
def test_no_word_is_lost_however_the_stream_is_chunked(words, data):
    chunks = [f" {word}" for word in words]
    size = data.draw(st.integers(1, 4))
    stream = ["".join(chunks[at : at + size]) for at in range(0, len(chunks), size)]
    assert " ".join(clauses(stream)).split() == words


@given(st.text(st.sampled_from("ab .,\n*#`[]<>/1-?")))
def test_any_stream_gives_clean_pieces(text):
    for piece in clauses(text):
        assert any(each.isalnum() for each in piece)
        assert not set(piece) & set("*#`[]<>\n")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        (
            "Well... Mrs Adair paid $14 back in 1987.",
            "Well... missus Adair paid fourteen dollars back in nineteen eighty-seven.",
        ),
        ("£1.50 at 9:05", "one pound and fifty pence at nine oh five"),
        ("Please call 116 123 now", "Please call one one six, one two three now"),
        ("call or text 988, on help.com.", "call or text nine eight eight, on help dot com."),
        ("[[h@loU]] 🧦 *hi*", "h loU hi"),
    ],
)
def test_spoken_form(typed, said):
    assert spoken_form(typed) == said


@given(st.text())
def test_no_text_reaches_piper_as_phonemes(text):
    assert "[" not in spoken_form(text)


def test_a_written_line_goes_a_sentence_at_a_time():
    pieces = written("See findahelpline.com, or call 988. Are you safe? Tell me.")
    assert [piece.text for piece in pieces] == ["See findahelpline.com, or call 988.", "Are you safe?", "Tell me."]
    assert not any(piece.from_llm for piece in pieces)


def test_a_reply_in_brackets_is_spoken_and_an_echoed_note_is_not():
    assert " ".join(clauses("[You never told me that, sorry.]")) == "You never told me that, sorry."
    assert " ".join(clauses("[they said today] Hello there.")) == "Hello there."


def test_a_personas_name_is_not_spoken_as_a_label():
    assert " ".join(clauses(' Ada: "The cafe is on floor two."', "Ada")) == "The cafe is on floor two."
    assert " ".join(clauses("Ada is my name.", "Ada")) == "Ada is my name."
