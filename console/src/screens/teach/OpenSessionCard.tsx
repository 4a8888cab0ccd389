// Opens a teach session with a robot that is online, and goes to it.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { Form, type FormValues } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Select } from "../../ui/Select";

type OpenSessionCardProps = {
  onlineRobotsQuery: UseQueryResult<Schemas["Robot"][]>;
};

export function OpenSessionCard({
  onlineRobotsQuery,
}: OpenSessionCardProps): ReactNode {
  return (
    <Card title="Teach a robot">
      <Loaded query={onlineRobotsQuery}>
        {(robots) => <OpenSessionForm robots={robots} />}
      </Loaded>
    </Card>
  );
}

type OpenSessionFormProps = { robots: Schemas["Robot"][] };

function OpenSessionForm({ robots }: OpenSessionFormProps): ReactNode {
  const [, navigate] = useLocation();
  const robotIds = robots.map((robot) => robot.robotId);

  async function openSession({ robotId }: FormValues): Promise<void> {
    const session = await call("post", "/teach/sessions", {
      body: { robotId },
    });
    navigate(`/teach/${session.teachSessionId}`);
  }

  if (robots.length === 0) {
    return <p className="empty">No robot is online.</p>;
  }
  return (
    <Form submitLabel="Open session" onSubmit={openSession}>
      <Select label="Robot" name="robotId" options={robotIds} />
    </Form>
  );
}
