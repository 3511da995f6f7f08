"""The real reader, converted on this machine, alone and in a turn."""

import json
from contextlib import closing


def test_it_points_at_the_answer_and_scores_the_text_that_has_one_higher(models):
    texts = ["Last spring I finally moved to Zürich for the new job.", "The soup needed more salt.", "", "word " * 900]
    spans = models.reader.read("Where did Ana move?", texts)
    assert spans[0].text == "Zürich"
    assert spans[0].score > max(span.score for span in spans[1:])


def test_a_question_about_someone_in_an_imported_talk(runtime, tmp_path):
    text = "Hey Bo! After years of saving up I bought a red kayak, and took it out on the lake with my cousin."
    turn = {"id": "t1", "session": "s", "time": "2025-01-08T12:00", "role": "user", "speaker": "Ada", "text": text}
    (tmp_path / "turns.jsonl").write_text(json.dumps(turn))
    runtime.memory.import_file("reader", tmp_path / "turns.jsonl")
    with closing(runtime.conversation("reader")) as conversation:
        conversation.greeting()
        assert conversation.say("What did Ada buy after saving up?").reply in ("A red kayak.", "Red kayak.")
        assert "know" in conversation.say("What is Ada's shoe size?").reply
