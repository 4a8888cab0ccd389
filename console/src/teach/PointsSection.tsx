// A session's captured points: capture another, mend one, and save them all as a mission.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { useTelemetry } from "../live/telemetry";
import { elementOptions } from "../map/elements";
import type { Floor } from "../map/useFloor";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { formatNumber } from "../ui/format";
import { Section } from "../ui/layout";
import { type Column, actionsColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { navigate } from "../ui/url";

/** Anything slower is the noise of a robot that stands. */
const STANDSTILL_SPEED = 0.01;

type Session = Schemas["TeachSession"];
type Point = Schemas["TeachPoint"];
type PointsSectionProps = { session: Session; points: Point[]; floor: Floor };

export function PointsSection({
  session,
  points,
  floor,
}: PointsSectionProps): ReactNode {
  const params = { id: session.teachSessionId };
  const isSaved = session.status === "SAVED";
  const saveFields: Field[] = [
    { name: "missionName", label: "Mission name", isRequired: true },
    {
      name: "relativeTo",
      label: "Relative to the point",
      options: elementOptions(floor, "point"),
      help: "The mission then works at any station.",
      showsIf: () => floor.points.length > 0,
    },
  ];
  const columns: Column<Point>[] = [
    {
      header: "Label",
      cell: (point) => point.label ?? `Point ${points.indexOf(point) + 1}`,
    },
    { header: "X", cell: (point) => formatNumber(point.snapshot.pose?.x, 2) },
    { header: "Y", cell: (point) => formatNumber(point.snapshot.pose?.y, 2) },
    { header: "Hoist", cell: (point) => formatNumber(point.snapshot.hoistMm) },
    actionsColumn(
      (point) => !isSaved && <PointButtons session={session} point={point} />,
    ),
  ];

  async function save(body: Schemas["SaveRequest"]): Promise<void> {
    const mission = await call("post", "/teach/sessions/{id}/save-mission", {
      params,
      body,
    });
    navigate(`/missions/${mission.missionId}`);
  }

  const actions = (
    <>
      <CaptureButton
        label="Capture point"
        isPrimary
        session={session}
        capture={() =>
          call("post", "/teach/sessions/{id}/points", { params, body: {} })
        }
      />
      {points.length > 0 && !isSaved && (
        <FormButton
          label="Save as mission"
          fields={saveFields}
          onSubmit={save}
        />
      )}
    </>
  );
  return (
    <Section title="Points" actions={actions}>
      <DataTable
        name="points"
        rows={points}
        columns={columns}
        idOf={(point) => point.teachPointId}
        emptyText="No points yet."
      />
    </Section>
  );
}

function PointButtons({
  session,
  point,
}: {
  session: Session;
  point: Point;
}): ReactNode {
  const params = { id: session.teachSessionId, pointId: point.teachPointId };
  return (
    <>
      <FormButton<Schemas["TeachPointChanges"]>
        label="Rename"
        initial={point}
        fields={[{ name: "label", label: "Label", whenEmpty: null }]}
        onSubmit={(body) =>
          call("patch", "/teach/sessions/{id}/points/{pointId}", {
            params,
            body,
          })
        }
      />
      <CaptureButton
        label="Redo"
        session={session}
        capture={() =>
          call("post", "/teach/sessions/{id}/points/{pointId}/record", {
            params,
          })
        }
      />
      <CommandButton
        label="Remove"
        question="The point is lost."
        command={() =>
          call("delete", "/teach/sessions/{id}/points/{pointId}", { params })
        }
      />
    </>
  );
}

type CaptureButtonProps = {
  label: string;
  isPrimary?: boolean;
  session: Session;
  capture: () => Promise<unknown>;
};

/** A point that was captured in mid-move would be a place where the robot never stood. */
function CaptureButton({
  session,
  capture,
  ...button
}: CaptureButtonProps): ReactNode {
  const motion = useTelemetry(session.robotId)?.motion;
  const speeds = [motion?.currentLinearVel, motion?.angularRps];
  const isMoving = speeds.some(
    (speed) => Math.abs(speed ?? 0) > STANDSTILL_SPEED,
  );
  return (
    session.status === "RECORDING" && (
      <CommandButton
        {...button}
        isDisabled={isMoving}
        done="Captured"
        command={capture}
      />
    )
  );
}
