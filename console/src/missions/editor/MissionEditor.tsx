// Edits a mission's steps and parameters, beside a preview of its way.

import { SimpleGrid, Stack } from "@mantine/core";
import { type ReactNode, useState } from "react";

import type { Schemas } from "../../api/types";
import { useHasRole } from "../../api/user";
import { useFloor } from "../../map/useFloor";
import { useMapLayout } from "../../map/useMapLayout";
import { chooseMap, usePublishedMaps } from "../../map/useMaps";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/Notice";
import { Status } from "../../ui/Status";
import { useUrlState } from "../../ui/url";
import { useMissionOptions } from "../useMissionOptions";
import { DraftButtons } from "./DraftButtons";
import { type Findings, FindingsSummary, faultsByStep } from "./findings";
import { ParametersSection } from "./ParametersSection";
import { Preview } from "./Preview";
import { StepList } from "./StepList";
import { useDraft } from "./useDraft";

type MissionEditorProps = { mission: Schemas["Mission"]; etag?: string };

export function MissionEditor({
  mission,
  etag,
}: MissionEditorProps): ReactNode {
  const draft = useDraft(mission);
  const { steps, parameters } = draft.content;
  const isEditable = useHasRole("Operator") && !mission.archivedAt;

  // Findings hold only for the content that they were made for.
  const contentText = JSON.stringify(draft.content);
  const [checked, setChecked] = useState<{
    contentText: string;
    findings: Findings;
  }>();
  const findings =
    checked?.contentText === contentText ? checked.findings : undefined;

  const maps = usePublishedMaps();
  const [pickedMapId] = useUrlState("map");
  const floor = useFloor(
    useMapLayout(chooseMap(maps, pickedMapId, [])?.mapVersionId),
  );
  const choices = {
    missions: useMissionOptions(),
    pointNames: [...new Set(floor.points.flatMap((point) => point.name ?? []))],
  };

  const buttons = (
    <DraftButtons
      mission={mission}
      etag={etag}
      draft={draft}
      onFindings={(next) => setChecked({ contentText, findings: next })}
    />
  );
  return (
    <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="sm">
      <Section
        title={`Version ${mission.version}`}
        status={draft.isUnsaved && <Status state="UNSAVED" tone="warn" />}
        actions={buttons}
      >
        {draft.isOvertaken && (
          <Notice tone="bad">
            Somebody else has saved this mission since you began. Drop your
            edits to see theirs, or overwrite theirs with yours.
          </Notice>
        )}
        {findings && <FindingsSummary findings={findings} steps={steps} />}
        <StepList
          steps={steps}
          onChange={(next) => draft.edit({ steps: next })}
          editing={{
            isEditable,
            choices,
            faults: faultsByStep(findings, steps),
          }}
        />
      </Section>
      <Stack gap="sm">
        <ParametersSection
          parameters={parameters}
          isEditable={isEditable}
          onChange={(next) => draft.edit({ parameters: next })}
        />
        <Preview steps={steps} floor={floor} maps={maps} />
      </Stack>
    </SimpleGrid>
  );
}
