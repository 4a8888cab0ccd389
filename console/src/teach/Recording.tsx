// What a session has recorded besides its points.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { EventsSection } from "../history/EventTable";
import { FoldedSection } from "../ui/FoldedSection";
import { Section } from "../ui/layout";
import { type Column, timeColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { jsonColumn } from "../ui/table/jsonColumn";
import { ListTable } from "../ui/table/ListTable";

const STEP_COLUMNS: Column<Schemas["CapturedStep"]>[] = [
  { header: "Step", value: (step) => step.name },
  timeColumn("Recorded", (step) => step.capturedAt),
  jsonColumn("State after it", (step) => step.settledState),
];

const SAMPLE_COLUMNS: Column<Schemas["TeachSample"]>[] = [
  timeColumn("Time", (sample) => sample.ts),
  jsonColumn("State", (sample) => sample.raw),
];

export function Recording({
  session,
}: {
  session: Schemas["TeachSession"];
}): ReactNode {
  const id = session.teachSessionId;
  return (
    <>
      {session.capturedSteps.length > 0 && (
        <Section title="Recorded steps">
          <DataTable
            name="steps"
            rows={session.capturedSteps}
            columns={STEP_COLUMNS}
            idOf={(step) => step.teachStepId}
            emptyText=""
          />
        </Section>
      )}
      <FoldedSection title="Samples">
        <ListTable
          name="samples"
          path="/teach/sessions/{id}/samples"
          params={{ id }}
          columns={SAMPLE_COLUMNS}
          idOf={(sample) => sample.teachSampleId}
          emptyText="The robot has reported nothing in this session."
        />
      </FoldedSection>
      <EventsSection path="/teach/sessions/{id}/events" id={id} />
    </>
  );
}
