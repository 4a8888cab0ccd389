// What a dry run, a save or a publishing has found, and at which steps.

import type { ReactNode } from "react";

import { asSentence } from "../../api/problem";
import type { Schemas } from "../../api/types";
import { formatDuration } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { type Step, stepAt } from "../steps/step";

type Fault = Schemas["Fault"];

export type Findings = {
  faults: Fault[];
  warnings?: Fault[];
  totalSeconds?: number;
};

export function faultsByStep(
  findings: Findings | undefined,
  steps: Step[],
): Map<string, string[]> {
  const messages = new Map<string, string[]>();
  for (const fault of findings?.faults ?? []) {
    const stepId = stepIdOf(fault, steps);
    if (stepId) {
      messages.set(stepId, [
        ...(messages.get(stepId) ?? []),
        asSentence(fault.detail),
      ]);
    }
  }
  return messages;
}

function stepIdOf(fault: Fault, steps: Step[]): string | null | undefined {
  return stepAt(steps, fault.pointer)?.stepId ?? fault.path?.at(0)?.stepId;
}

export function FindingsSummary({
  findings,
  steps,
}: {
  findings: Findings;
  steps: Step[];
}): ReactNode {
  const { faults, warnings = [], totalSeconds } = findings;
  const general = faults.filter((fault) => !stepIdOf(fault, steps));
  return (
    <>
      {faults.length === 0 && (
        <Notice tone="good">
          The dry run has found no fault. It takes about{" "}
          {formatDuration(totalSeconds)}.
        </Notice>
      )}
      {faults.length > general.length && (
        <Notice tone="bad">Some steps have faults, which are marked.</Notice>
      )}
      {general.map((fault, index) => (
        <Notice key={index} tone="bad">
          {asSentence(fault.detail)}
        </Notice>
      ))}
      {warnings.map((warning, index) => (
        <Notice key={index} tone="warn">
          {asSentence(warning.detail)}
        </Notice>
      ))}
    </>
  );
}
