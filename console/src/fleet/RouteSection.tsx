// One route that was asked for or driven, which the map shows until it is put away.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { ActionButton } from "../ui/command/CommandButton";
import { formatDuration, formatNumber, formatTime } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import { setUrlState } from "../ui/url";

export function RouteSection({
  route,
}: {
  route: Schemas["Route"];
}): ReactNode {
  const facts = {
    Length: formatNumber(route.lengthMeters, 1, " m"),
    Takes: formatDuration(route.etaSecondsTotal),
    For: route.robotId ?? "Any robot",
    Planned: formatTime(route.estimatedStartTime),
  };
  const hideButton = (
    <ActionButton label="Hide" onClick={() => setUrlState({ route: null })} />
  );
  return (
    <Section title="Route" actions={hideButton}>
      <Facts facts={facts} />
    </Section>
  );
}
