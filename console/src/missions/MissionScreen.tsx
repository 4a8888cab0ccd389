// One mission: its editor, its runs, its versions, and what uses it.

import type { ReactNode } from "react";

import { call, callVersioned, download } from "../api/client";
import { useVersioned } from "../api/queries";
import type { Schemas } from "../api/types";
import { EventTable } from "../history/EventTable";
import { CommandButton } from "../ui/command/CommandButton";
import { EditButton } from "../ui/command/EditButton";
import { Hint, Page, TabbedPanels } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { DETAIL_FIELDS } from "./detailFields";
import { MissionEditor } from "./editor/MissionEditor";
import { MissionStatus } from "./MissionStatus";
import { RunButton } from "./RunButton";
import { RunTable } from "./RunTable";
import { UsedBy, Versions } from "./Versions";

type Mission = Schemas["Mission"];

export function MissionScreen({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useVersioned("/missions/{id}", { id })}>
      {({ resource: mission, etag }) => (
        <Page
          title={mission.name}
          status={<MissionStatus mission={mission} />}
          actions={<MissionButtons mission={mission} />}
        >
          {mission.description && <Hint>{mission.description}</Hint>}
          <TabbedPanels
            panels={{
              Steps: <MissionEditor mission={mission} etag={etag} />,
              Runs: <RunTable missionId={id} />,
              Versions: <Versions mission={mission} />,
              "Used by": <UsedBy missionId={id} />,
              Events: (
                <EventTable path="/missions/{id}/events" params={{ id }} />
              ),
            }}
          />
        </Page>
      )}
    </Loaded>
  );
}

function MissionButtons({ mission }: { mission: Mission }): ReactNode {
  const params = { id: mission.missionId };
  if (mission.archivedAt) {
    return (
      <CommandButton
        label="Restore"
        role="Planner"
        done="It is restored"
        command={() => call("post", "/missions/{id}/restore", { params })}
      />
    );
  }
  return (
    <>
      <EditButton<Schemas["MissionChanges"]>
        label="Rename"
        role="Operator"
        fields={DETAIL_FIELDS}
        load={() => callVersioned("get", "/missions/{id}", { params })}
        onSubmit={(body, ifMatch) =>
          call("patch", "/missions/{id}", { params, body, ifMatch })
        }
      />
      <CommandButton
        label="Archive"
        role="Planner"
        question="It can't be run or edited until it is restored."
        done="It is archived"
        command={() => call("post", "/missions/{id}/archive", { params })}
      />
      {mission.publishedVersion && (
        <>
          <CommandButton
            label="Export"
            command={() =>
              download("/missions/{id}/export", params, `${mission.name}.json`)
            }
          />
          <RunButton mission={mission} version={mission.publishedVersion} />
        </>
      )}
    </>
  );
}
