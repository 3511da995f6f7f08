"""`heartsay mcp`, through the official SDK's client."""

import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from heartsay.accounts import Accounts
from heartsay.cli import main
from heartsay.dialogue.consent import change_consent
from heartsay.mcp_server import MemoryTools, memory_server
from server_fakes import fake_runtime
from server_fakes import serve as serve

# The real command, with stand-ins for the models.
COMMAND = """
import sys
from dialogue_fakes import PERCEIVER
from extraction_fakes import CHECKS
from heartsay.cli import main
from heartsay.memory import KeywordJudge
from heartsay.runtime import Runtime
from memory_fakes import WordEmbedder
Runtime.encoder, Runtime.perceiver, Runtime.fact_checks = WordEmbedder(), PERCEIVER, CHECKS
Runtime.judge = KeywordJudge()
sys.exit(main(sys.argv[1:]))
"""


async def answer(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def connected(runtime):
    return Client(memory_server(MemoryTools(runtime)))


def facts(runtime, user="default"):
    return [each.text for each in runtime.memory.facts(user)]


async def test_the_command_searches_adds_and_forgets_beside_a_running_server(serve):
    served = serve()
    token, memory = served.token("nadia"), served.runtime.memory
    memory.add_fact("nadia", "My dog is called Biscuit.")
    memory.add_fact("omar", "My dog is called Rex.")
    path = os.pathsep.join([str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])])
    command = StdioServerParameters(
        command=sys.executable,
        args=["-c", COMMAND, "mcp", "--data-dir", str(served.runtime.settings.data_dir)],
        env=os.environ | {"PYTHONPATH": path, "HEARTSAY_MCP_API_KEY": token},
    )
    async with Client(command) as client:
        reads = {tool.name: bool(tool.annotations.read_only_hint) for tool in (await client.list_tools()).tools}
        assert reads == {"search_memory": True, "add_memory": False, "preview_forgetting": True, "forget_memory": False}
        await answer(client, "add_memory", text="I keep bees.")
        found = (await answer(client, "search_memory", query="What is my dog called?"))["memories"]
        assert "Biscuit" in found[0]["text"] and "Rex" not in str(found)

        ids = [found[0]["id"]]
        preview = await answer(client, "preview_forgetting", ids=ids)
        assert preview["words"] == ["My dog is called Biscuit."] and len(facts(served.runtime, "nadia")) == 2
        assert await answer(client, "forget_memory", ids=ids, shown=preview["shown"]) == preview
    assert facts(served.runtime, "nadia") == ["I keep bees."]
    assert facts(served.runtime, "omar") == ["My dog is called Rex."]
    assert "Biscuit" not in str(list(memory.export("nadia")))


async def test_nothing_is_forgotten_that_was_not_shown(tmp_path):
    with fake_runtime(tmp_path) as runtime:
        bees, dog = (runtime.memory.add_fact("default", text)[0].id for text in ("I keep bees.", "My dog is Pip."))
        async with connected(runtime) as client:
            shown = (await answer(client, "preview_forgetting", ids=[bees]))["shown"]
            assert "shown" in await refusal(client, "forget_memory", ids=[bees])
            assert "not what was shown" in await refusal(client, "forget_memory", ids=[bees, dog], shown=shown)
            assert "not what was shown" in await refusal(client, "forget_memory", ids=[bees], shown="yes")
            assert "no such memory" in await refusal(client, "preview_forgetting", ids=["f999"])
        assert sorted(facts(runtime)) == ["I keep bees.", "My dog is Pip."]


async def test_with_memory_off_it_only_forgets(tmp_path):
    with fake_runtime(tmp_path) as runtime:
        async with connected(runtime) as client:
            ids = [(await answer(client, "add_memory", text="I keep bees."))["memories"][0]["id"]]
            change_consent(runtime.memory, "default", remember=False)
            assert "turned off" in await refusal(client, "search_memory", query="bees")
            assert "turned off" in await refusal(client, "add_memory", text="I keep goats.")
            shown = (await answer(client, "preview_forgetting", ids=ids))["shown"]
            await answer(client, "forget_memory", ids=ids, shown=shown)
        assert facts(runtime) == []


async def test_the_servers_limits_hold_and_a_revoked_token_stops_working(tmp_path):
    (accounts := Accounts(tmp_path)).add("nadia")
    settings = {"mcp.api_key": accounts.new_token("nadia"), "server.max_text_chars": 20}
    with fake_runtime(tmp_path, settings=settings) as runtime:
        async with connected(runtime) as client:
            assert "20 characters" in await refusal(client, "add_memory", text="I keep bees and goats and hens.")
            assert "no words" in await refusal(client, "add_memory", text="...")
            await answer(client, "search_memory", query="bees")
            accounts.revoke("nadia")
            assert "token" in await refusal(client, "search_memory", query="bees")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "missing or wrong"),
        ("--set mcp.api_key=guess", "missing or wrong"),
        ("--set mcp.api_key={shared}", "front end's"),
        ("--set mcp.api_key={own} --user omar", "another user's"),
        ("--set mcp.api_key={own} --set server.kiosk=true", "kiosk"),
    ],
)
def test_the_command_does_not_start_without_the_right_token(tmp_path, capsys, options, cause):
    (accounts := Accounts(tmp_path)).add("nadia")
    options = options.format(own=accounts.new_token("nadia"), shared=accounts.new_token("nadia", shared=True))
    assert main(["mcp", "--data-dir", str(tmp_path), *options.split()]) == 2
    out, err = capsys.readouterr()
    assert cause in err and not out
