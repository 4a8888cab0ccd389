// A replay of one robot's messages. Everybody who has this screen open sees the same moment.

import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { type ReplayedMessage, useReplayedMessages } from "../live/replay";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { formatTime } from "../ui/format";
import { Facts, Link, Page, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Status } from "../ui/Status";
import { type Column, timeColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { jsonColumn } from "../ui/table/jsonColumn";
import { pathToPeriod } from "./period";

type Replay = Schemas["ReplaySession"];

const SPEED_FIELDS: Field[] = [
  {
    name: "playbackSpeed",
    label: "Speed",
    kind: "number",
    help: "1 is the pace at which it happened.",
  },
];
const SEEK_FIELDS: Field[] = [
  { name: "time", label: "Moment", kind: "time", isRequired: true },
];

const COLUMNS: Column<ReplayedMessage>[] = [
  { header: "Subject", value: (message) => message.subject },
  timeColumn("Time", (message) => message.timestamp),
  jsonColumn("Content", (message) => message.payload),
];

export function ReplayScreen({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useResource("/replay/sessions/{id}", { id })}>
      {(replay) => <ReplayPage replay={replay} />}
    </Loaded>
  );
}

function ReplayPage({ replay }: { replay: Replay }): ReactNode {
  const messages = useReplayedMessages(replay.replaySessionId);
  const facts = {
    From: formatTime(replay.fromTime),
    To: formatTime(replay.toTime),
    Speed: `${replay.playbackSpeed}×`,
  };
  const floorLink = (
    <Link to={pathToPeriod(replay.fromTime, replay.toTime, replay)}>
      On the floor
    </Link>
  );

  return (
    <Page
      title={`Replay of ${replay.robotId}`}
      status={<Status state={replay.status} />}
      actions={replay.status !== "STOPPED" && <ReplayButtons replay={replay} />}
    >
      <Section title="The last message on each subject" actions={floorLink}>
        <Facts facts={facts} />
        <DataTable
          name="messages"
          rows={messages}
          columns={COLUMNS}
          idOf={(message) => message.subject}
          emptyText="None has come yet."
        />
      </Section>
    </Page>
  );
}

function ReplayButtons({ replay }: { replay: Replay }): ReactNode {
  const params = { id: replay.replaySessionId };
  const isPlaying = replay.status === "PLAYING";
  return (
    <>
      <FormButton<Schemas["ReplaySpeed"]>
        label={isPlaying ? "Change speed" : "Play"}
        isPrimary={!isPlaying}
        initial={replay}
        fields={SPEED_FIELDS}
        onSubmit={(body) =>
          call("post", "/replay/sessions/{id}/start", { params, body })
        }
      />
      {isPlaying && (
        <CommandButton
          label="Pause"
          command={() =>
            call("post", "/replay/sessions/{id}/pause", { params })
          }
        />
      )}
      <FormButton<Schemas["ReplaySeek"]>
        label="Go to a moment"
        initial={{ time: replay.cursor }}
        fields={SEEK_FIELDS}
        onSubmit={(body) =>
          call("post", "/replay/sessions/{id}/seek", { params, body })
        }
      />
      <CommandButton
        label="End"
        question="It ends for everybody who watches it."
        command={() => call("post", "/replay/sessions/{id}/stop", { params })}
      />
    </>
  );
}
