// The steps of a mission that another one runs, to any depth. They can be read here, but not
// edited.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { describeStep } from "./steps";

type NestedMissionProps = {
  /** The mission, and the version of it that runs. */
  pin: Schemas["Pin"];
};

export function NestedMission({ pin }: NestedMissionProps): ReactNode {
  const mission = useResource("/missions/{id}", { id: pin.missionId }).data;
  const version = useResource("/missions/{id}/versions/{n}", {
    id: pin.missionId,
    n: pin.version,
  }).data;

  return (
    <div>
      <Link href={`/missions/${pin.missionId}`}>
        {mission?.name} v{pin.version}
      </Link>
      <ul className="muted">
        {version?.steps.map((step) => (
          <li key={step.stepId}>
            {step.type === "missionRef" ? (
              <NestedMission pin={step.payload as Schemas["Pin"]} />
            ) : (
              describeStep(step)
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}
