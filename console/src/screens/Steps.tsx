// The editor of a mission's steps.
import { useState } from "react";
import { Link } from "wouter";
import { Problem, type Schemas, call, may, useAll, useGet } from "../api";
import { Action, Choice, Field, Form } from "../ui";

type Step = Omit<Schemas["StepInput"], "payload"> & {
  payload: Record<string, unknown>;
};
const BLANKS: Record<string, Step["payload"]> = {
  moveToPoint: { x: 0, y: 0, headingRad: 0 },
  hoist: { targetMm: 0 },
  telescope: { targetMm: 0 },
  rotate: { targetDeg: 0 },
  grip: { targetMm: 0 },
  wait: { seconds: 1 },
};

export function describe({
  type,
  payload,
}: {
  type: string;
  payload: object;
}): string {
  return `${type} ${Object.entries(payload)
    .map(([name, value]) => `${name} ${JSON.stringify(value)}`)
    .join(", ")}`;
}

function Nested({ missionId: id, version: n }: Schemas["Pin"]) {
  const [mission, version] = [
    useGet("/missions/{id}", { id }).data,
    useGet("/missions/{id}/versions/{n}", { id, n }).data,
  ];
  return (
    <div>
      <Link href={`/missions/${id}`}>
        {mission?.name} v{n}
      </Link>
      <ul className="muted">
        {version?.steps.map((step) => (
          <li key={step.stepId}>
            {step.type === "missionRef" ? (
              <Nested {...step.payload} />
            ) : (
              describe(step)
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Steps({
  mission,
  running,
  found,
}: {
  mission: Schemas["Mission"];
  running?: string | null;
  found: Schemas["Fault"][];
}) {
  const [[edited, setEdited], [refused, setRefused]] = [
    useState<Step[]>(),
    useState<Schemas["Fault"][]>([]),
  ];
  const [id, steps, editable] = [
    mission.missionId,
    edited ?? (mission.steps as Step[]),
    may("Operator") && mission.status !== "ARCHIVED",
  ];
  const others =
    useAll("/missions", { status: "PUBLISHED" }).data?.filter(
      (other) => other.missionId !== id,
    ) ?? [];
  // A taught step verifies the state that it was taught with, which an edit makes wrong.
  const edit = (index: number, name: string, value: number) =>
    setEdited(
      steps.with(index, {
        ...steps[index],
        verification: null,
        payload: { ...steps[index].payload, [name]: value },
      }),
    );
  const swap = (a: number, b: number) =>
    setEdited(steps.with(a, steps[b]).with(b, steps[a]));
  const attempt = (command: () => Promise<unknown>) => () =>
    command().then(
      () => {
        setEdited(undefined);
        setRefused([]);
      },
      (error) => {
        setRefused(error instanceof Problem ? error.faults : []);
        throw error;
      },
    );
  const add = ({ type }: Record<string, string>) => {
    const [other, stepId] = [
      others.find((one) => one.missionId === type),
      `step-${Date.now().toString(36)}`,
    ];
    setEdited([
      ...steps,
      other
        ? {
            stepId,
            type: "missionRef",
            payload: { missionId: type, version: other.publishedVersion },
          }
        : { stepId, type, payload: BLANKS[type] },
    ]);
  };
  return (
    <>
      {steps.length === 0 && <p className="empty">No steps yet.</p>}
      <ol>
        {steps.map((step, index) => (
          <li
            key={step.stepId}
            className="step"
            aria-current={step.stepId === running}
          >
            <div className="row">
              <b style={{ width: 104, alignSelf: "center" }}>{step.type}</b>
              {step.type === "missionRef" ? (
                <Nested {...(step.payload as Schemas["Pin"])} />
              ) : (
                Object.entries(step.payload).map(([name, value]) =>
                  typeof value === "number" ? (
                    <Field
                      key={name}
                      label={name}
                      type="number"
                      defaultValue={value}
                      disabled={!editable}
                      onChange={(event) =>
                        edit(index, name, event.target.valueAsNumber)
                      }
                    />
                  ) : (
                    <span key={name}>
                      {name} {JSON.stringify(value)}
                    </span>
                  ),
                )
              )}
              {editable && (
                <div className="row" style={{ marginLeft: "auto" }}>
                  <button
                    aria-label="Move up"
                    disabled={index === 0}
                    onClick={() => swap(index, index - 1)}
                  >
                    ↑
                  </button>
                  <button
                    aria-label="Move down"
                    disabled={index === steps.length - 1}
                    onClick={() => swap(index, index + 1)}
                  >
                    ↓
                  </button>
                  <button
                    aria-label="Remove"
                    onClick={() => setEdited(steps.toSpliced(index, 1))}
                  >
                    ×
                  </button>
                </div>
              )}
            </div>
            {[...refused, ...found]
              .filter((fault) =>
                `${fault.pointer}/`.startsWith(`/steps/${index}/`),
              )
              .map((fault, nth) => (
                <p key={nth} className="error">
                  {fault.detail}
                </p>
              ))}
          </li>
        ))}
      </ol>
      {editable && (
        <div className="row">
          <Form label="Add step" submit={add}>
            <Choice
              label="Step"
              name="type"
              options={[
                ...Object.keys(BLANKS),
                ...others.map((other): [string, string] => [
                  other.missionId,
                  `Run “${other.name}”`,
                ]),
              ]}
            />
          </Form>
          {edited && (
            <Action
              primary
              run={attempt(() =>
                call("put", "/missions/{id}/draft", { id }, { steps }),
              )}
            >
              Save draft
            </Action>
          )}
          {!edited && mission.draftVersion && (
            <Action
              primary
              role="Planner"
              run={attempt(() =>
                call("post", "/missions/{id}/publish", { id }),
              )}
            >
              Publish
            </Action>
          )}
        </div>
      )}
    </>
  );
}
