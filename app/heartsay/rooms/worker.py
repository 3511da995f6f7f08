"""The livekit-agents worker: it takes rooms from the server while it has places, and drains when told to stop."""

import asyncio
import logging
import math
import os
from collections.abc import Callable
from contextlib import suppress

from livekit.agents import AgentServer, AutoSubscribe, JobContext, JobExecutorType, JobRequest

from heartsay.accounts import Accounts
from heartsay.errors import ConfigError
from heartsay.rooms.agent import RoomAgent
from heartsay.rooms.call import BUSY, WorkerState
from heartsay.rooms.server import LiveKitServer
from heartsay.runtime import Runtime
from heartsay.voice.supervisor import CallSupervisor
from heartsay.voice.transports.room import VOICE_RATE
from heartsay_audio.files import resample

logger = logging.getLogger(__name__)

# A server favours the workers with less load, and offers nothing to one at 0.7. Its figure is seconds old, so even a
# full worker stays under that, and answers each offer itself.
FULL_LOAD = 0.69
# LiveKit allows 10 s for a job's thread to start, and to end. A busy machine and a last extraction take longer.
THREAD_SECONDS = 300
LOOK_SECONDS = 0.2


class RoomWorker:
    """Each room runs on a thread of this process, so that all of them share the runtime's models."""

    def __init__(self, runtime: Runtime, server: LiveKitServer, drain_seconds: float) -> None:
        """The runtime must be warmed up already."""
        self._settings, self._server, self._drain_seconds = runtime.settings.room, server, drain_seconds
        self._supervisor = CallSupervisor(self._settings.max_calls)
        busy = resample(runtime.speaker.speak(BUSY), runtime.speaker.rate, VOICE_RATE)
        self._state = WorkerState(runtime, Accounts(runtime.settings.data_dir), server, self._supervisor, busy)

    @property
    def calls(self) -> int:
        """How many calls are in progress."""
        return len(self._supervisor.slots)

    def stop(self) -> None:
        """Take no more calls, and let those in progress go on for a while. Asked twice, end them now."""
        if self._supervisor.draining:
            self._supervisor.close()
        self._supervisor.draining = True

    async def run(self, on_ready: Callable[[int], None]) -> None:
        """Work until stopped. `on_ready` gets the health check's port, each time the server accepts the worker.

        Raises `ConfigError` if that port is taken, or the server stays away.
        """
        agent = self._agent_server()
        agent.on("worker_registered", lambda *_: on_ready(agent.worker_info.http_port))
        running = asyncio.create_task(agent.run())
        try:
            while not (running.done() or self._supervisor.draining):
                await asyncio.wait([running], timeout=LOOK_SECONDS)
            if not running.done():
                await self._drain(agent)
        finally:
            self._supervisor.close()
            await self._close(agent, running)

    def _agent_server(self) -> AgentServer:
        # LiveKit's own turn models are never used here, and would take 244 MB.
        os.environ.setdefault("LIVEKIT_AGENTS_PRELOAD_LOCAL_INFERENCE", "0")
        agent = AgentServer(
            job_executor_type=JobExecutorType.THREAD,
            multiprocessing_context="spawn",
            num_idle_processes=1,
            initialize_process_timeout=THREAD_SECONDS,
            shutdown_process_timeout=THREAD_SECONDS,
            # The default load is the CPU's, which a single reply fills.
            load_fnc=lambda: FULL_LOAD * self._supervisor.load,
            # With a threshold, LiveKit counts a room that is being accepted as a full load, and refuses the next.
            load_threshold=math.inf,
            ws_url=self._server.url,
            api_key=self._server.api_key,
            api_secret=self._server.api_secret,
            host=self._settings.health_host,
            port=self._settings.health_port,
            http_proxy=None,
        )
        agent.rtc_session(self._join, agent_name=self._server.agent_name, on_request=self._offered)
        return agent

    async def _offered(self, request: JobRequest) -> None:
        if self._supervisor.reserve(request.id):
            await request.accept(name="Heartsay")
        else:
            await request.reject(terminate=False)  # another worker may have a place

    async def _join(self, job: JobContext) -> None:
        job.init_recording({"audio": False, "traces": False, "logs": False, "transcript": False})
        agent = RoomAgent(self._state, job.room, job.job.id)
        await job.connect(auto_subscribe=AutoSubscribe.SUBSCRIBE_NONE)
        running = asyncio.create_task(agent.run())
        running.add_done_callback(lambda _: job.shutdown())

        async def finish() -> None:
            agent.disconnected()  # a job that the server ends leaves its room without that event
            await running

        # An entry point is cancelled 15 s after its room closes, writes and all. A callback is waited for.
        job.add_shutdown_callback(finish)

    async def _drain(self, agent: AgentServer) -> None:
        if self.calls:
            logger.info("Calls in progress have %g s to end. Stop it again to end them now.", self._drain_seconds)
        await asyncio.gather(agent.drain(timeout=None), self._supervisor.drain(self._drain_seconds, end_idle=False))

    async def _close(self, agent: AgentServer, running: asyncio.Task[None]) -> None:
        with suppress(asyncio.CancelledError):
            await agent.aclose()
        try:
            await running
        except OSError as error:
            where = f"{self._settings.health_host}:{self._settings.health_port}"
            raise ConfigError(
                f"The health check cannot listen on {where} ({error.strerror}): change room.health_port or _host."
            ) from None
        except RuntimeError:
            raise ConfigError(f"LiveKit at {self._server.url} has gone, and did not come back: check it.") from None
