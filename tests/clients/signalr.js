// Drives the hub with the stock client and its default timeouts. Arguments: the server's URL and a token.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { HubConnectionBuilder } from "@microsoft/signalr";

const [url, token] = process.argv.slice(2);
const heard = [];
let reconnects = 0;

async function post(path, body = {}) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(`${url}/api/v1${path}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  });
  assert.ok(response.ok, `${path} answered ${response.status}`);
  return response.json();
}

async function until(what, holds) {
  for (let waited = 0; !holds(); waited += 50) {
    assert.ok(waited < 60_000, `gave up waiting for ${what}`);
    await sleep(50);
  }
}

const expect = (topic, matches = () => true) =>
  until(topic, () =>
    heard.some(
      (message) => message.topic === topic && matches(message.payload),
    ),
  );

const hub = new HubConnectionBuilder()
  .withUrl(`${url}/hubs/realtime`, { accessTokenFactory: () => token })
  .withAutomaticReconnect()
  .build();
const topics = `fleet.summary.snapshot fleet.summary.updated task.status.changed robot.session.updated
  teach.session.snapshot teach.session.updated teach.point.created teach.mission.updated teach.execution.updated`;
for (const topic of topics.split(/\s+/))
  hub.on(topic, (message) => heard.push(message));
hub.onreconnected(() => reconnects++);
await hub.start();

const { teachSessionId } = await post("/teach/sessions", {
  robotId: "sim-001",
});
const session = `/teach/sessions/${teachSessionId}`;
await Promise.all([
  hub.invoke("JoinFleet"),
  hub.invoke("JoinMissions"),
  hub.invoke("JoinTeachSession", teachSessionId),
]);
await expect("fleet.summary.snapshot", (summary) => summary.onlineCount === 1);
await expect("teach.session.snapshot", ({ status }) => status === "DRAFT");
await post(`${session}/start`);
await expect("teach.session.updated", ({ status }) => status === "RECORDING");
await post(`${session}/points`, { label: "here" });
await expect("teach.point.created", ({ label }) => label === "here");
const { missionId } = await post(`${session}/save-mission`, {
  missionName: "Live",
});
await post(`/missions/${missionId}/publish`);
await expect("teach.mission.updated", ({ status }) => status === "PUBLISHED");
await post("/executions", { missionId });
await expect("teach.execution.updated", ({ status }) => status === "DONE");
await expect("task.status.changed", ({ status }) => status === "COMPLETED");

// With nothing to tell, only pings keep the client from its 30 s timeout.
await hub.invoke("LeaveFleet");
await sleep(33_000);
assert.deepEqual([hub.state, reconnects], ["Connected", 0]);

console.log("restart the server");
await until("the reconnect", () => reconnects === 1);
await hub.invoke("JoinMissions");
await post("/missions", { name: "After" });
await expect("teach.mission.updated", ({ name }) => name === "After");
await hub.stop();
