import { useState } from "react";
import { type Schemas, call, useAll, useGet } from "../api";
import {
  Action,
  Badge,
  Card,
  Choice,
  Field,
  Form,
  Loaded,
  Table,
  clock,
  fixed,
  useCommand,
} from "../ui";

const ROLES = ["Viewer", "Operator", "Planner", "Admin"];

function Users() {
  const { run, error } = useCommand();
  return (
    <Card title="Users" tools={error}>
      <Loaded of={useAll("/users")}>
        {(rows) => (
          <Table
            rows={rows}
            empty="No users."
            columns={{
              Name: (user) => user.username,
              Role: ({ userId: id, roles }) => (
                <select
                  aria-label="Role"
                  value={roles.at(-1)}
                  onChange={({ target }) =>
                    void run(() =>
                      call(
                        "put",
                        "/users/{id}/roles",
                        { id },
                        { roles: [target.value as Schemas["Role"]] },
                      ),
                    )
                  }
                >
                  {ROLES.map((role) => (
                    <option key={role}>{role}</option>
                  ))}
                </select>
              ),
              Robots: ({ allowedRobotIds: robots, allowedSiteIds: sites }) =>
                robots || sites
                  ? [...(robots ?? []), ...(sites ?? [])].join(", ") || "None"
                  : "All",
              "": ({ userId: id, isDisabled }) => (
                <Action
                  run={() =>
                    call(
                      "patch",
                      "/users/{id}",
                      { id },
                      { isDisabled: !isDisabled },
                    )
                  }
                >
                  {isDisabled ? "Enable" : "Disable"}
                </Action>
              ),
            }}
          />
        )}
      </Loaded>
      <Form
        label="Add user"
        submit={({ username, password, role }) =>
          call(
            "post",
            "/users",
            {},
            { username, password, roles: [role as Schemas["Role"]] },
          )
        }
      >
        <Field label="Name" name="username" autoComplete="off" />
        <Field
          label="Password"
          name="password"
          type="password"
          autoComplete="new-password"
        />
        <Choice label="Role" name="role" options={ROLES} />
      </Form>
    </Card>
  );
}

export function Admin() {
  const [outcome, setOutcome] = useState("");
  const [audit, letters] = [
    useGet("/audit", { outcome }, { every: 5000 }),
    useGet("/ops/dead-letters", {}, { every: 10_000 }),
  ];
  const [projections, ingestion] = [
    useGet("/ops/projections", {}, { every: 1000 }),
    useGet("/ops/ingestion", {}, { every: 2000 }),
  ];
  return (
    <>
      <div>
        <Users />
        <Card
          title="Audit trail"
          tools={
            <Choice
              label="Outcome"
              value={outcome}
              onPick={setOutcome}
              options={[["", "Any"], "OK", "DENIED", "ERROR"]}
            />
          }
        >
          <Loaded of={audit}>
            {({ items }) => (
              <Table
                rows={items}
                empty="No entries."
                columns={{
                  Time: (row) => clock(row.timestamp),
                  Who: (row) => row.actorUsername ?? "–",
                  Action: (row) => row.action,
                  Target: (row) => row.robotId ?? row.targetType,
                  Outcome: (row) => <Badge>{row.outcome}</Badge>,
                }}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Dead letters">
          <Loaded of={letters}>
            {({ items }) => (
              <Table
                rows={items}
                empty="Every robot message was understood."
                columns={{
                  Time: (row) => clock(row.timestamp),
                  Subject: (row) => row.subject,
                  Reason: (row) => row.reason,
                }}
              />
            )}
          </Loaded>
        </Card>
      </div>
      <div>
        <Card title="Projections">
          <Loaded of={projections}>
            {({ items }) => (
              <Table
                rows={items}
                empty=""
                columns={{
                  Name: (row) => (
                    <>
                      {row.name} <span className="error">{row.error}</span>
                    </>
                  ),
                  State: (row) => <Badge>{row.state}</Badge>,
                  Lag: (row) => row.lag,
                  "": ({ name, rebuild }) =>
                    rebuild ? (
                      <>
                        <progress value={rebuild.progress} />{" "}
                        {fixed(rebuild.secondsLeft, 0, " s")}
                      </>
                    ) : (
                      <Action
                        run={() =>
                          call("post", "/ops/projections/{id}/rebuild", {
                            id: name,
                          })
                        }
                      >
                        Rebuild
                      </Action>
                    ),
                }}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Ingestion">
          <Loaded of={ingestion}>
            {({ streams, gaps }) => (
              <>
                <Table
                  rows={streams}
                  empty="NATS is away."
                  columns={{
                    Stream: (row) => row.stream,
                    Stored: (row) => row.cursor,
                    Backlog: (row) => row.backlog,
                  }}
                />
                {gaps.map((gap) => (
                  <p key={gap.noticedAt} className="banner warn">
                    {clock(gap.noticedAt)}, {gap.stream}: {gap.reason}
                  </p>
                ))}
              </>
            )}
          </Loaded>
        </Card>
      </div>
    </>
  );
}
