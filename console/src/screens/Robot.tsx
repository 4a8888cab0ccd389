import { call, useGet } from "../api";
import { useTelemetry } from "../live";
import {
  Action,
  Badge,
  Card,
  Choice,
  Facts,
  Field,
  Form,
  Loaded,
  Table,
  clock,
  fixed,
} from "../ui";

export function Readings({ id }: { id: string }) {
  const { pose, actuators, battery, motion } = useTelemetry(id) ?? {};
  return (
    <Facts
      of={{
        X: fixed(pose?.x, 2, " m"),
        Y: fixed(pose?.y, 2, " m"),
        Heading: fixed(pose && (pose.headingRad * 180) / Math.PI, 0, "°"),
        Speed: fixed(motion?.currentLinearVel, 2, " m/s"),
        Battery: fixed(battery?.batteryPct, 0, "%"),
        Hoist: fixed(actuators?.hoistPosition, 0, " mm"),
        Telescope: fixed(actuators?.telescopePosition, 0, " mm"),
        Rotate: fixed(actuators?.rotatePosition, 0, "°"),
        Grip: actuators?.gripState ?? fixed(actuators?.gripPosition, 0, " mm"),
      }}
    />
  );
}

export function Commands({ id }: { id: string }) {
  return (
    <Form
      role="Operator"
      label="Move"
      submit={({ axis, target }) =>
        call(
          "post",
          `/robots/{id}/commands/${axis as "hoist"}`,
          { id },
          { target: Number(target) },
        )
      }
    >
      {(["OPEN", "CLOSE"] as const).map((state) => (
        <Action
          key={state}
          run={() =>
            call("post", "/robots/{id}/commands/grip", { id }, { state })
          }
        >
          {state === "OPEN" ? "Open" : "Close"} grip
        </Action>
      ))}
      <Choice
        label="Axis"
        name="axis"
        options={["hoist", "telescope", "rotate"]}
      />
      <Field
        label="To (mm or °)"
        name="target"
        type="number"
        defaultValue={0}
      />
    </Form>
  );
}

export function Robot({ id }: { id: string }) {
  const [state, config, alarms] = [
    useGet("/robots/{id}/state", { id }),
    useGet("/robots/{id}/config", { id }),
    useGet("/robots/{id}/alarms", { id, order: "desc", limit: 5 }),
  ];
  const robot = useGet("/robots/{id}", { id }).data;
  return (
    <Card
      title={robot?.name ?? id}
      tools={robot && <Badge>{robot.state}</Badge>}
    >
      {robot?.connected === false && (
        <p className="banner warn">
          Offline. This is how it was at {clock(robot.lastActive)}.
        </p>
      )}
      <Loaded of={state}>
        {({ mode, safetyStopReason, motors }) => (
          <div className="row">
            <span className="muted">
              Mode {mode}
              {safetyStopReason !== "NONE" &&
                `, stopped by ${safetyStopReason}`}
            </span>
            {motors
              .filter((motor) => motor.state === "ERROR")
              .map(({ motor }) => (
                <Action
                  key={motor}
                  role="Operator"
                  run={() =>
                    call(
                      "post",
                      "/robots/{id}/commands/reset-motor-error",
                      { id },
                      { motor: motor as "move" },
                    )
                  }
                >
                  Reset {motor}
                </Action>
              ))}
          </div>
        )}
      </Loaded>
      <Readings id={id} />
      <Commands id={id} />
      <Loaded of={config}>
        {({ motionLimits: limits, status }) => (
          <Form
            role="Admin"
            label="Apply"
            submit={(values) =>
              call(
                "put",
                "/robots/{id}/config",
                { id },
                {
                  motionLimits: Object.fromEntries(
                    Object.entries(values).map(([name, value]) => [
                      name,
                      Number(value),
                    ]),
                  ),
                },
              )
            }
          >
            <Field
              label="Speed, m/s"
              name="maxDriveSpeed"
              type="number"
              defaultValue={limits?.maxDriveSpeed ?? ""}
            />
            <Field
              label="Accel., m/s²"
              name="maxAcceleration"
              type="number"
              defaultValue={limits?.maxAcceleration ?? ""}
            />
            <Field
              label="Braking, m/s²"
              name="maxDeceleration"
              type="number"
              defaultValue={limits?.maxDeceleration ?? ""}
            />
            {status !== "APPLIED" && <Badge>{status}</Badge>}
          </Form>
        )}
      </Loaded>
      <Loaded of={alarms}>
        {({ items }) => (
          <Table
            rows={items}
            empty="No alarms."
            columns={{
              Time: (alarm) => clock(alarm.timestamp),
              Severity: (alarm) => <Badge>{alarm.severity}</Badge>,
              Alarm: (alarm) => alarm.message ?? alarm.code,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}
