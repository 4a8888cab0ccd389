// What can be done with a version as a whole.

import { List } from "@mantine/core";
import type { ReactNode } from "react";

import { call, download } from "../api/client";
import { asSentence } from "../api/problem";
import type { Schemas } from "../api/types";
import { mapLabel } from "../map/useMaps";
import { CommandButton } from "../ui/command/CommandButton";
import { confirm } from "../ui/command/feedback";
import { FormButton } from "../ui/command/FormButton";
import { navigate } from "../ui/url";

type VersionButtonsProps = { map: Schemas["MapVersion"]; etag?: string };

export function VersionButtons({ map, etag }: VersionButtonsProps): ReactNode {
  const params = { id: map.mapVersionId };

  async function editCopy(): Promise<void> {
    const copy = await call("post", "/maps/{id}/clone", { params, body: {} });
    navigate(`/maps/${copy.mapVersionId}`);
  }

  async function activate(): Promise<unknown> {
    const preview = await call("post", "/maps/{id}/activate", {
      params: { ...params, dryRun: true },
      hasNoKey: true,
    });
    const isWanted = await confirm(
      "Activate",
      <Consequences preview={preview} />,
    );
    return isWanted && call("post", "/maps/{id}/activate", { params });
  }

  return (
    <>
      <CommandButton
        label="Export"
        command={() =>
          download("/maps/{id}/export", params, `${mapLabel(map)}.lif.json`)
        }
      />
      {map.status === "DRAFT" ? (
        <FormButton<Schemas["MapSummary"]>
          label="Publish"
          role="Planner"
          isPrimary
          done="It is published"
          explanation="A published version never changes. Robots use it once it is activated."
          fields={[{ name: "changeSummary", label: "What has changed" }]}
          onSubmit={(body) =>
            call("post", "/maps/{id}/publish", { params, body, ifMatch: etag })
          }
        />
      ) : (
        <>
          <CommandButton
            label="Edit a copy"
            role="Planner"
            command={editCopy}
          />
          {!map.isActive && (
            <CommandButton
              label="Activate"
              role="Planner"
              isPrimary
              done="It is active"
              command={activate}
            />
          )}
        </>
      )}
    </>
  );
}

function Consequences({
  preview,
}: {
  preview: Schemas["ActivatedMap"];
}): ReactNode {
  const {
    robotIds,
    taskIds,
    holdIds,
    closedElementIds,
    lost,
    lostLevels = [],
    strandedTasks,
  } = preview.activation;
  return (
    <List size="sm">
      <List.Item>
        Robots that change to {mapLabel(preview)}: {robotIds.length}
      </List.Item>
      <List.Item>Tasks that go along: {taskIds.length}</List.Item>
      <List.Item>
        Closures that are carried over:{" "}
        {holdIds.length + closedElementIds.length}
      </List.Item>
      {strandedTasks.length > 0 && (
        <List.Item>
          <b>Tasks that fail: {strandedTasks.length}.</b>{" "}
          {asSentence(strandedTasks[0].reason.message)}
        </List.Item>
      )}
      {[...lost, ...lostLevels].map(({ detail }, index) => (
        <List.Item key={index}>
          <b>{asSentence(detail)}</b>
        </List.Item>
      ))}
    </List>
  );
}
