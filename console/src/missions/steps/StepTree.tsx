// A version's steps to read, with those of the missions that it calls, and how each went in a run.

import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";

import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Status, toneOf } from "../../ui/Status";
import { type Step, blocksOf } from "./step";
import { StepSummary } from "./StepSummary";

/** How each step last went, by the ids of the steps that hold it and then its own. */
export type Outcomes = Map<string, string>;

export function outcomesOf(history: Schemas["ExecutionStep"][]): Outcomes {
  const outcomes: Outcomes = new Map();
  for (const { path, outcome } of history) {
    let key = "";
    for (const hop of path) {
      key += `/${hop.stepId}`;
      outcomes.set(key, outcome);
    }
  }
  return outcomes;
}

type TreeProps = { outcomes?: Outcomes; within?: string };

export function VersionTree({
  missionId,
  version,
  ...tree
}: TreeProps & Schemas["Pin"]): ReactNode {
  const found = useResource(
    "/missions/{id}/versions/{n}",
    { id: missionId, n: version },
    { neverChanges: true },
  ).data;
  return <StepTree steps={found?.steps ?? []} {...tree} />;
}

function StepTree({
  steps,
  outcomes,
  within = "",
}: TreeProps & { steps: Step[] }): ReactNode {
  return (
    <ol className="tree">
      {steps.map((step, index) => {
        const key = `${within}/${step.stepId}`;
        const outcome = outcomes?.get(key);
        const isLit = outcome === "RUNNING" || outcome === "FAILED";
        return (
          <li key={key}>
            <Group
              className="step"
              data-tone={isLit ? toneOf(outcome) : undefined}
              aria-current={outcome === "RUNNING" ? "step" : undefined}
              gap="xs"
              wrap="nowrap"
            >
              <Text size="sm" c="dimmed" miw={16}>
                {index + 1}
              </Text>
              <StepSummary step={step} />
              <Group ml="auto">{outcome && <Status state={outcome} />}</Group>
            </Group>
            {step.type === "missionRef" && (
              <VersionTree
                {...(step.payload as Schemas["Pin"])}
                outcomes={outcomes}
                within={key}
              />
            )}
            {blocksOf(step)
              .filter((block) => block.steps.length > 0)
              .map((block) => (
                <div key={block.key}>
                  <Text size="xs" c="dimmed" ml={8}>
                    {block.heading}
                  </Text>
                  <StepTree
                    steps={block.steps}
                    outcomes={outcomes}
                    within={key}
                  />
                </div>
              ))}
          </li>
        );
      })}
    </ol>
  );
}
