// Undo, dry run, save and publish. Each works on exactly what the editor shows.

import type { ReactNode } from "react";

import { call } from "../../api/client";
import { ApiError } from "../../api/problem";
import { refreshAll } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { useRobotOptions } from "../../robots/useRobotOptions";
import { ActionButton, CommandButton } from "../../ui/command/CommandButton";
import { FormButton } from "../../ui/command/FormButton";
import { argumentFields } from "../parameters";
import type { Findings } from "./findings";
import type { Draft } from "./useDraft";

type DraftButtonsProps = {
  mission: Schemas["Mission"];
  etag?: string;
  draft: Draft;
  onFindings: (findings: Findings) => void;
};

export function DraftButtons({
  mission,
  etag,
  draft,
  onFindings,
}: DraftButtonsProps): ReactNode {
  const params = { id: mission.missionId };
  const robotField = {
    name: "robotId",
    label: "Robot",
    options: useRobotOptions(),
  };

  async function markingFaults(request: Promise<unknown>): Promise<void> {
    try {
      await request;
    } catch (error) {
      if (error instanceof ApiError && error.faults.length > 0) {
        onFindings({ faults: error.faults });
      }
      throw error;
    }
  }

  async function dryRun(request: Schemas["DryRunRequest"]): Promise<void> {
    const body = { ...request, ...draft.content };
    await markingFaults(
      call("post", "/missions/{id}/dry-run", { params, body }).then(onFindings),
    );
  }

  async function save(): Promise<void> {
    await markingFaults(
      call("put", "/missions/{id}/draft", {
        params,
        body: draft.content,
        ifMatch: etag,
      }),
    );
    // The edits stay until the saved content is there to take their place.
    await refreshAll();
    draft.forget();
  }

  if (mission.archivedAt) {
    return null;
  }
  return (
    <>
      <ActionButton
        label="Undo"
        role="Operator"
        isDisabled={!draft.undo}
        onClick={() => draft.undo?.()}
      />
      <ActionButton
        label="Redo"
        role="Operator"
        isDisabled={!draft.redo}
        onClick={() => draft.redo?.()}
      />
      <FormButton
        label="Dry run"
        explanation="This checks what the editor shows. Nothing moves."
        fields={[
          { ...robotField, isRequired: true },
          ...argumentFields(draft.content.parameters),
        ]}
        onSubmit={dryRun}
      />
      {draft.isUnsaved && (
        <>
          <CommandButton
            label="Drop my edits"
            question="What you have not saved is lost."
            command={async () => draft.forget()}
          />
          <CommandButton
            label={draft.isOvertaken ? "Overwrite theirs" : "Save draft"}
            role="Operator"
            isPrimary
            question={draft.isOvertaken && "What they have saved is replaced."}
            done="The draft is saved"
            command={save}
          />
        </>
      )}
      {!draft.isUnsaved && mission.draftVersion && (
        <>
          {mission.publishedVersion && (
            <CommandButton
              label="Discard draft"
              role="Operator"
              question="The draft is lost, and the published version stays."
              command={() =>
                call("delete", "/missions/{id}/draft", {
                  params,
                  ifMatch: etag,
                })
              }
            />
          )}
          <FormButton<Schemas["PublishRequest"]>
            // If somebody saves meanwhile, the dialog closes, so that nothing unseen is published.
            key={etag}
            label="Publish"
            role="Planner"
            isPrimary
            done="It is published"
            explanation="A published version never changes."
            fields={[
              {
                ...robotField,
                help: "It is then also checked against this robot.",
              },
            ]}
            onSubmit={(body) =>
              markingFaults(
                call("post", "/missions/{id}/publish", {
                  params,
                  body,
                  ifMatch: etag,
                }),
              )
            }
          />
        </>
      )}
    </>
  );
}
