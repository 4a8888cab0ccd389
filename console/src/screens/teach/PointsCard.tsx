// A session's captured points, with the forms that capture another and save them all as a mission.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { NO_VALUE, formatNumber } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const COLUMNS: Column<Schemas["TeachPoint"]>[] = [
  { header: "Label", cell: (point) => point.label ?? NO_VALUE },
  { header: "X", cell: (point) => formatNumber(point.snapshot.pose?.x, 2) },
  { header: "Y", cell: (point) => formatNumber(point.snapshot.pose?.y, 2) },
  { header: "Hoist", cell: (point) => formatNumber(point.snapshot.hoistMm) },
];

type PointsCardProps = {
  session: Schemas["TeachSession"];
  pointsQuery: UseQueryResult<Schemas["TeachPoint"][]>;
};

export function PointsCard({
  session,
  pointsQuery,
}: PointsCardProps): ReactNode {
  const [, navigate] = useLocation();
  const params = { id: session.teachSessionId };
  const canCapture = session.status === "RECORDING";
  const canSave = session.pointCount > 0 && session.status !== "SAVED";

  async function capturePoint({ label }: FormValues): Promise<void> {
    await call("post", "/teach/sessions/{id}/points", {
      params,
      body: { label: label || null },
    });
  }

  async function saveAsMission({
    missionName,
    relativeTo,
  }: FormValues): Promise<void> {
    const mission = await call("post", "/teach/sessions/{id}/save-mission", {
      params,
      body: { missionName, relativeTo: relativeTo || null },
    });
    navigate(`/missions/${mission.missionId}`);
  }

  return (
    <Card title="Points">
      {canCapture && (
        <Form submitLabel="Capture point" onSubmit={capturePoint}>
          <Field label="Label" name="label" required={false} />
        </Form>
      )}
      <Loaded query={pointsQuery}>
        {(points) => (
          <Table rows={points} columns={COLUMNS} emptyText="No points yet." />
        )}
      </Loaded>
      {canSave && (
        <Form submitLabel="Save as mission" onSubmit={saveAsMission}>
          <Field label="Mission name" name="missionName" />
          {session.mapVersionId && (
            <Field
              label="Relative to the point"
              name="relativeTo"
              required={false}
            />
          )}
        </Form>
      )}
    </Card>
  );
}
