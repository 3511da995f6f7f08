"""The parts of a room's worker that need no server."""

import json
import socket
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from livekit import api, rtc

from heartsay.accounts import Accounts
from heartsay.cli import main
from heartsay.config import RoomSettings
from heartsay.errors import ConfigError, InputError
from heartsay.rate_limit import RateLimiter
from heartsay.rooms import LiveKitServer
from heartsay.rooms.call import MESSAGES_PER_MINUTE
from heartsay.rooms.captions import Captions
from heartsay.rooms.publisher import Publisher
from heartsay.rooms.sign_in import ASK_NUMBER, ASK_PIN, NO_MORE_TRIES, REFUSED, SIGNED_IN, Outcome, SignIn
from heartsay.rooms.text_streams import TextSender, read_message
from heartsay.rooms.waiting import until
from heartsay.voice.events import ReplyClause, StateChanged, Transcribed

PHONE, PIN = "+15550100199", "739182"
USUAL = {"LIVEKIT_URL": "ws://127.0.0.1:7880", "LIVEKIT_API_KEY": "key", "LIVEKIT_API_SECRET": "s" * 32}


@pytest.fixture
def clock():
    return SimpleNamespace(now=1_800_000_000.0)


@pytest.fixture
def accounts(tmp_path, clock, monkeypatch):
    monkeypatch.setattr("heartsay.accounts.secrets.SCRYPT_COST", 16)
    made = Accounts(tmp_path, lambda: clock.now)
    made.add("nadia", PHONE)
    made.set_pin("nadia", PIN)
    return made


def dial(accounts, caller_id, keys):
    sign_in = SignIn(accounts, caller_id)
    return [sign_in.finish() for key in keys if sign_in.press(key)]


@pytest.mark.parametrize(
    ("caller_id", "keys"),
    [
        (PHONE, "{pin}#"),
        (PHONE, "*{pin}#"),
        (None, "{number}*{pin}#"),
        ("anonymous", "15550100199*{pin}#"),
        ("+15550100000", "{number}*{pin}#"),
    ],
)
def test_a_caller_signs_in_from_any_telephone(accounts, caller_id, keys):
    keys = keys.format(pin=PIN, number=accounts.get("nadia").number)
    assert dial(accounts, caller_id, keys) == [Outcome(SIGNED_IN, "nadia")]


def test_nothing_said_shows_whether_a_number_is_known_or_locked(accounts):
    accounts.add("no-pin", "+15550100111")
    heard = {
        (SignIn(accounts, number).prompt, *dial(accounts, number, "0001#0002#0003#"))
        for number in (PHONE, PHONE, PHONE, "+15550100111", "+15550100000")
    }
    assert accounts.get("nadia").locked_until
    assert heard == {(ASK_PIN, Outcome(REFUSED), Outcome(REFUSED), Outcome(NO_MORE_TRIES))}


def test_a_call_has_three_tries_and_calling_again_meets_the_lockout(accounts, clock):
    assert dial(accounts, PHONE, f"0001#0002#0003#{PIN}#")[-1] == Outcome(NO_MORE_TRIES)
    assert [each.user for each in dial(accounts, PHONE, f"0004#0005#{PIN}#")] == [None] * 3
    assert dial(accounts, PHONE, f"{PIN}#") == [Outcome(REFUSED)]
    clock.now += 15 * 60
    assert dial(accounts, PHONE, f"{PIN}#") == [Outcome(SIGNED_IN, "nadia")]


def test_stray_keys_repeat_the_prompt_and_cost_no_try(accounts):
    assert dial(accounts, PHONE, f"##1#12#*#123#{PIN}#") == [Outcome(ASK_PIN)] * 6 + [Outcome(SIGNED_IN, "nadia")]
    assert dial(accounts, "Anonymous", f"{PIN}#") == [Outcome(ASK_NUMBER)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"0123456*#A", "", "##", "٣"]), max_size=120), st.sampled_from([PHONE, None, ""]))
def test_no_other_keys_sign_anyone_in_or_are_said_back(accounts, keys, caller_id):
    for outcome in dial(accounts, caller_id, [*keys, "#"]):
        assert outcome.user is None
        assert not any(map(str.isdigit, outcome.say))


class Typed:
    def __init__(self, *parts):
        self.parts, self.closed = parts, False

    async def __aiter__(self):
        for part in self.parts:
            if isinstance(part, Exception):
                raise part
            yield part

    def close(self):
        self.closed = True


async def test_chat_is_limited_in_rate_and_refused_when_cut_short(clock):
    rate = RateLimiter(MESSAGES_PER_MINUTE, "messages", lambda: clock.now)
    assert [await read_message(Typed("Hel", "lo"), rate) for _ in range(60)] == ["Hello"] * 60
    with pytest.raises(InputError, match="60 messages a minute"):
        await read_message(refused := Typed("Hello"), rate)
    assert refused.closed
    clock.now += 60
    with pytest.raises(InputError, match="whole"):
        await read_message(Typed("I am not", rtc.StreamError("gone")), rate)


class KeptSender(TextSender):
    def __init__(self):
        self.streams = {}

    def put(self, part, packet, sender):
        stream = self.streams.setdefault(packet.stream_id, {"sender": sender, "text": ""})
        if part == "chunk":
            assert len(packet.content) < 15_000
            stream["text"] += packet.content.decode()
        else:
            stream.update(packet.attributes)


@given(st.text(max_size=6), st.integers(0, 4000))
def test_a_message_of_any_length_is_cut_between_characters(text, times):
    (kept := KeptSender()).send("topic", text * times)
    assert [stream["text"] for stream in kept.streams.values()] == [text * times]


def test_captions_follow_a_turn_through_a_cough_and_a_late_report(converse):
    kept, conversation = KeptSender(), converse()
    captions = Captions(kept, "nadia", lambda: "mic", lambda: "voice")
    for event in (
        *(Transcribed("I'm", False), Transcribed("I'm sad.", True), StateChanged("thinking"), ReplyClause("Oh dear.")),
        *(StateChanged("speaking"), Transcribed("", True), ReplyClause("Tell me."), StateChanged("hearing")),
        *(Transcribed("Wait.", True), ReplyClause("Okay.")),
    ):
        captions.show(event)
    captions.turn(conversation.say("I'm sad."))
    captions.show(ReplyClause("Go on."))
    captions.turn(conversation.say("Wait."))
    shown = [each for each in kept.streams.values() if "lk.segment_id" in each]
    assert [(each["sender"], each["text"], each["lk.transcription_final"]) for each in shown] == [
        ("nadia", "I'm", "false"),
        ("nadia", "I'm sad.", "true"),
        (None, "Oh dear. Tell me.", "true"),
        ("nadia", "Wait.", "true"),
        (None, "Okay. Go on.", "true"),
    ]
    assert shown[0]["lk.segment_id"] == shown[1]["lk.segment_id"] != shown[3]["lk.segment_id"]
    assert "mood" in json.loads(shown[-1]["lk.expression"])


class PretendRoom(rtc.EventEmitter):
    """Its own local participant too. It notes each set of rules, and whether audio was flowing then."""

    def __init__(self):
        super().__init__()
        self.local_participant, self.rules = self, []

    def isconnected(self):
        return True

    async def set_attributes(self, attributes):
        self.attributes = attributes

    async def publish_track(self, track, options):
        assert self.rules, "A track was published before any rule."
        return type("Publication", (), {"sid": f"track{len(self.rules)}"})()

    async def unpublish_track(self, sid):
        pass

    def set_track_subscription_permissions(self, *, allow_all_participants, participant_permissions):
        assert not (allow_all_participants or any(each.allow_all for each in participant_permissions))
        self.rules.append({each.participant_identity: [*each.allowed_track_sids] for each in participant_permissions})


async def test_each_voice_is_for_one_person_and_waits_for_the_rules_after_a_reconnection():
    room, source = PretendRoom(), rtc.AudioSource(24_000, 1)
    async with (
        Publisher(room) as publisher,
        publisher.voice_for("nadia", source) as hers,
        publisher.voice_for("omar", source) as his,
    ):
        assert room.rules[-1] == {"nadia": [hers.sid], "omar": [his.sid]}
        room.emit("reconnecting")
        hers.sid = "republished"
        room.emit("reconnected")
        assert (publisher.sending.is_set(), room.rules[-1]["nadia"]) == (False, ["republished"])
        publisher.set_state(hers, "hearing")
        publisher.set_state(his, "thinking")
        await until(publisher.sending.is_set)
        assert room.attributes == {"lk.agent.state": "thinking"}
        publisher.withdraw(his)
        assert room.rules[-1] == {"nadia": ["republished"]}
    await source.aclose()


def test_own_settings_win_over_livekits_variables():
    assert LiveKitServer.from_settings(RoomSettings(), USUAL) == LiveKitServer(*USUAL.values())
    own = LiveKitServer.from_settings(RoomSettings(url="HTTPS://rooms.test", api_secret="mine"), USUAL)
    assert (own.url, own.api_key, own.api_secret) == ("wss://rooms.test", "key", "mine")
    assert "mine" not in repr(own)
    with pytest.raises(ConfigError, match="set LIVEKIT_API_KEY, LIVEKIT_API_SECRET"):
        LiveKitServer.from_settings(RoomSettings(url="ws://rooms.test"), {})


@pytest.mark.parametrize("url", ["localhost:7880", "ws://", "ws://a:port", "ws://[", "ws://me:hush@a", "ws://a?t=hush"])
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(ConfigError, match="not usable") as refusal:
        LiveKitServer.from_settings(RoomSettings(url=url), USUAL)
    assert "hush" not in str(refusal.value)


@pytest.fixture
def usual(monkeypatch):
    for name, value in USUAL.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delattr("heartsay.runtime.Runtime.warm_up")


def test_a_server_that_is_down_is_named_before_the_models_load(usual, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert main(["room", "--json", "--url", f"ws://127.0.0.1:{deaf.getsockname()[1]}"]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), "cannot be reached" in err) == ("", 1, True)


def test_an_invitation_names_one_user_and_one_room(usual, capsys):
    assert main(["room", "--invite", "kitchen", "--user", "nadia", "--set", "room.agent_name=heartsay"]) == 0
    claims = api.TokenVerifier("key", USUAL["LIVEKIT_API_SECRET"]).verify(capsys.readouterr().out.strip())
    assert (claims.identity, claims.video.room, bool(claims.video.room_admin)) == ("nadia", "kitchen", False)
    assert claims.room_config.agents[0].agent_name == "heartsay"
