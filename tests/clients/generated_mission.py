"""Creates, reads and runs a mission with every type of step, through a generated client.

Arguments: the server's URL, a token, and a robot's id. The package `retrace_client` must be on the
path. It prints the types of the steps that it read back and how the run ended, as one line of JSON.
"""

import json
import sys
import time
from typing import Any
from uuid import UUID

from retrace_client import AuthenticatedClient, models
from retrace_client.api.executions import get_execution, run_mission, signal_execution
from retrace_client.api.missions import create_mission, get_version, publish_mission

POLL_SECONDS = 0.2


def step(step_type: str, **payload: Any) -> models.StepInput:
    return models.StepInput(type_=step_type, payload=payload)


def publish(client: AuthenticatedClient, name: str, steps: list[models.StepInput]) -> UUID:
    rounds = models.MissionParameter(name="rounds", type_=models.ParameterType.NUMBER, default=2)
    body = models.NewMission(name=name, parameters=[rounds], steps=steps)
    mission = create_mission.sync(client=client, body=body)
    assert isinstance(mission, models.Mission), mission
    published = publish_mission.sync_detailed(mission.mission_id, client=client)
    assert published.status_code == 200, published.content
    return mission.mission_id


def run(client: AuthenticatedClient, mission_id: UUID, robot_id: str) -> models.Execution:
    body = models.ExecutionRequest(mission_id=mission_id, robot_id=robot_id)
    execution = run_mission.sync(client=client, body=body)
    assert isinstance(execution, models.Execution), execution
    signal_execution.sync(execution.execution_id, client=client, body=models.SignalRequest("go"))
    while not execution.finished_at:
        time.sleep(POLL_SECONDS)
        execution = get_execution.sync(execution.execution_id, client=client)
    return execution


def main() -> None:
    url, token, robot_id = sys.argv[1:]
    client = AuthenticatedClient(url, token=token, raise_on_unexpected_status=True)

    inner_id = publish(client, "Inner", [step("wait", seconds=0.1)])
    pause = {"type": "wait", "payload": {"seconds": 0.1}}
    steps = [
        step("moveToPoint", x=0.5, y=0),
        step("hoist", targetMm=20),
        step("telescope", targetMm=20),
        step("rotate", targetDeg=5),
        step("grip", state="CLOSE"),
        step("camToggle", camSide="LEFT"),
        step("wait", seconds=0.1),
        step("assert", expected={"hoistMm": 20}),
        step("missionRef", missionId=str(inner_id), version=1),
        step("if", condition={"left": 1, "op": "LT", "right": 2}, then=[pause]),
        step("repeat", times={"param": "rounds"}, steps=[pause]),
        step("try", steps=[pause], attempts=2),
        step("waitForSignal", name="go", timeoutSeconds=60),
    ]
    # Our own runtime knows no maker's action, so this one is only read.
    beep_id = publish(client, "Beep", [step("action", actionType="beep")])
    beep = get_version.sync(beep_id, 1, client=client)
    mission_id = publish(client, "Every step", steps)

    version = get_version.sync(mission_id, 1, client=client)
    assert version.steps[1].payload.target_mm == 20
    assert version.steps[8].payload.mission_id == inner_id
    assert version.steps[10].payload.times.param == "rounds"
    assert version.steps[10].payload.steps[0].payload.seconds == 0.1
    execution = run(client, mission_id, robot_id)

    step_types = [read.type_.value for read in version.steps + beep.steps]
    print(json.dumps({"stepTypes": step_types, "status": execution.status.value}))


if __name__ == "__main__":
    main()
