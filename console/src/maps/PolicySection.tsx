// When the robots of a map charge and park by themselves.

import type { ReactNode } from "react";

import { call, callVersioned } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { EditButton } from "../ui/command/EditButton";
import type { Field } from "../ui/form/field";
import { Hint, Section } from "../ui/layout";

const FIELDS: Field[] = [
  {
    name: "charging/idleBelowPercent",
    label: "An idle robot charges below (%)",
    kind: "number",
  },
  {
    name: "charging/criticalPercent",
    label: "Any robot charges below (%)",
    kind: "number",
  },
  {
    name: "charging/resumePercent",
    label: "It works again from (%)",
    kind: "number",
  },
  {
    name: "parking/afterIdleSeconds",
    label: "An idle robot parks after (s)",
    kind: "number",
  },
];

export function PolicySection({
  mapVersionId,
}: {
  mapVersionId: string;
}): ReactNode {
  const params = { id: mapVersionId };
  const { charging, parking } =
    useResource("/maps/{id}/policy", params).data ?? {};
  const editButton = (
    <EditButton<Schemas["MapPolicy"]>
      label="Change"
      title="Charging and parking"
      role="Planner"
      explanation="It holds for every version of this map. Leave a part empty to turn it off."
      fields={FIELDS}
      load={() => callVersioned("get", "/maps/{id}/policy", { params })}
      onSubmit={(body) => call("put", "/maps/{id}/policy", { params, body })}
    />
  );

  return (
    <Section title="Charging and parking" actions={editButton}>
      <Hint>
        {charging
          ? `Idle robots charge below ${charging.idleBelowPercent}%, and all below ${charging.criticalPercent}%.`
          : "Robots don't charge by themselves."}{" "}
        {parking
          ? `They park after ${parking.afterIdleSeconds} s.`
          : "They don't park."}
      </Hint>
    </Section>
  );
}
