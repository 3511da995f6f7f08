"""/docs: its examples are run as they are written."""

import html
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime

from heartsay.memory import Reminder
from server_fakes import serve as serve
from voice_fakes import silence, wav

TURN = '{"id": "a", "session": "s", "time": "2025-03-11T09:30:00Z", "role": "user", "text": "Hello."}'


def test_every_routes_example_works(serve, tmp_path, lacking):
    if not shutil.which("curl"):
        lacking("curl is not installed")
    served = serve()
    memory, page = served.runtime.memory, served.http.get("/docs").text
    (tmp_path / "speech.wav").write_bytes(wav(silence(0.1)))
    (tmp_path / "export.jsonl").write_text(TURN)
    examples = [html.unescape(each) for each in re.findall(r'<pre class="example">(.*?)</pre>', page, re.DOTALL)]
    assert len(examples) == sum(map(len, served.http.get("/openapi.json").json()["paths"].values()))
    base = re.search(r"BASE=(\S+)", page)[1]
    variables = {"PATH": os.environ["PATH"], "BASE": base, "NAME": "nadia", "TOKEN": served.token("nadia")}
    assert base == served.url
    for example in examples:
        variables["VISIT_ID"] = session = memory.new_session("nadia")
        for role in ("user", "assistant"):
            variables["TURN_ID"] = memory.add_turn("nadia", session=session, role=role, text="Hi.").id
        variables["MEMORY_ID"] = memory.add_fact("nadia", "I keep bees.")[0].id
        variables["REMINDER_ID"] = memory.reminders.write_in("nadia", Reminder(text="Ring", due=datetime.now(UTC))).id
        if {*re.findall(r"\$([A-Z_]+)", example)} <= variables.keys():
            done = subprocess.run(
                f"{example} -sS --fail-with-body", shell=True, env=variables, cwd=tmp_path, capture_output=True
            )
            assert done.returncode == 0, (example, done.stdout, done.stderr)


def test_it_marks_required_fields_and_describes_every_key_of_a_turn_and_message_of_the_client(serve):
    served = serve()
    page, turn = served.http.get("/docs").text, served.chat("Hello.").json()["heartsay"]
    assert "<code>messages</code> <em>required</em>" in page and "<code>stream</code></th>" in page
    described = page.partition('<h2 id="Turn">')[2].partition("<h2")[0]
    assert {*re.findall(r'row"><code>(\w+)', described)} == turn.keys() - {"stored", "repeated", "tool_error"}
    assert all(f"&#34;{kind}&#34;" in page for kind in ("start", "text", "resume", "mute", "press", "voice", "end"))
    assert {*re.findall(r'href="#([\w-]+)"', page)} <= {*re.findall(r'id="([\w-]+)"', page)}
