import asyncio
import threading

from gateway.base.workers import WorkerThreads


async def test_the_most_urgent_job_goes_first_and_a_cancelled_one_never_runs():
    workers, gate, ran = WorkerThreads("test", 1), threading.Event(), []
    busy = asyncio.create_task(workers.run(gate.wait))
    slacks = {"second sentence": 3, "stale": 0, "first clause": 0}
    jobs = {
        name: asyncio.create_task(workers.run(lambda n=name: ran.append(n), s)) for name, s in slacks.items()
    }
    await asyncio.sleep(0.01)
    jobs["stale"].cancel()
    await asyncio.sleep(0.01)
    gate.set()
    await asyncio.wait([busy, *jobs.values()])
    workers.close()
    assert ran == ["first clause", "second sentence"]
