// Where a mission's own steps drive, as far as that is known before a run.

import { type ReactNode, useMemo } from "react";

import type { Schemas } from "../../api/types";
import type { Position } from "../../map/geometry";
import { MapView } from "../../map/MapView";
import { type Floor, LevelPicker } from "../../map/useFloor";
import { mapOptions } from "../../map/useMaps";
import { Hint, Section } from "../../ui/layout";
import { Picker } from "../../ui/Picker";
import { type Step, allSteps } from "../steps/step";

type PreviewProps = {
  steps: Step[];
  floor: Floor;
  maps: Schemas["MapVersion"][];
};

export function Preview({ steps, floor, maps }: PreviewProps): ReactNode {
  const moves = useMemo(
    () => allSteps(steps).filter((step) => step.type === "moveToPoint"),
    [steps],
  );
  const waypoints = useMemo(
    () => moves.flatMap((move) => goalOf(move, floor) ?? []),
    [moves, floor],
  );
  const pickers = maps.length > 0 && (
    <>
      <Picker
        label="Map"
        name="map"
        options={mapOptions(maps)}
        fallback={floor.mapVersionId}
      />
      <LevelPicker floor={floor} />
    </>
  );

  return (
    <Section title="Preview" actions={pickers}>
      <MapView floor={floor} waypoints={waypoints} />
      {waypoints.length < moves.length && (
        <Hint>Moves whose goals are known only in a run are left out.</Hint>
      )}
    </Section>
  );
}

function goalOf({ payload }: Step, floor: Floor): Position | undefined {
  if (typeof payload.x === "number" && typeof payload.y === "number") {
    return { x: payload.x, y: payload.y };
  }
  const wanted = payload.point ?? payload.pointId;
  const point = floor.points.find(
    ({ name, pointId }) => name === wanted || pointId === wanted,
  );
  const { x: ahead = 0, y: left = 0 } = (payload.offset ?? {}) as Record<
    string,
    unknown
  >;
  if (!point || typeof ahead !== "number" || typeof left !== "number") {
    return undefined;
  }

  const headingRad = point.headingRad ?? 0;
  return {
    x: point.x + ahead * Math.cos(headingRad) - left * Math.sin(headingRad),
    y: point.y + ahead * Math.sin(headingRad) + left * Math.cos(headingRad),
  };
}
