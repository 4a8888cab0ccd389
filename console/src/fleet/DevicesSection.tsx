// The doors, lifts and stations of a map, and what each last said.

import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { FormButton } from "../ui/command/FormButton";
import { Section } from "../ui/layout";
import { optionsInWords } from "../ui/Picker";
import { Status } from "../ui/Status";
import { type Column, actionsColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";

type Device = Schemas["DeviceView"];

const COLUMNS: Column<Device>[] = [
  { header: "Device", value: (device) => device.name },
  { header: "State", cell: ({ name }) => <DeviceState name={name} /> },
  actionsColumn(({ name }) => <ReportButton name={name} />),
];

export function DevicesSection({ devices }: { devices: Device[] }): ReactNode {
  if (devices.length === 0) {
    return null;
  }
  return (
    <Section title="Doors and lifts">
      <DataTable
        name="devices"
        rows={devices}
        columns={COLUMNS}
        idOf={(device) => device.deviceId}
        emptyText=""
      />
    </Section>
  );
}

function DeviceState({ name }: { name: string }): ReactNode {
  const status = useResource("/devices/{name}/state", { name }).data;
  return (
    <>
      <Status state={status?.state ?? "UNKNOWN"} /> {status?.level}
    </>
  );
}

function ReportButton({ name }: { name: string }): ReactNode {
  const request = useResource("/devices/{name}/state", { name }).data?.request;
  return (
    <FormButton<Schemas["DeviceReport"]>
      label="Report"
      title={`Report for ${name}`}
      role="Operator"
      done="Reported"
      explanation="This speaks for the device. Robots drive on once it is ready, so look first."
      fields={[
        {
          name: "state",
          label: "State",
          isRequired: true,
          options: optionsInWords(["READY", "BUSY", "CLOSED", "FAULT"]),
        },
        { name: "level", label: "A lift's level" },
      ]}
      onSubmit={(report) =>
        call("put", "/devices/{name}/state", {
          params: { name },
          body: { ...report, requestId: request?.requestId },
        })
      }
    />
  );
}
