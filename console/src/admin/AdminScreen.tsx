// What only an administrator does.

import type { ReactNode } from "react";

import { Page, TabbedPanels } from "../ui/layout";
import { Audit } from "./Audit";
import { EventLog } from "./EventLog";
import { Feed } from "./Feed";
import { Ingestion } from "./Ingestion";
import { Projections } from "./Projections";
import { Users } from "./Users";
import { Webhooks } from "./Webhooks";

export function AdminScreen(): ReactNode {
  return (
    <Page title="Admin">
      <TabbedPanels
        panels={{
          Users: <Users />,
          "Webhooks and feed": (
            <>
              <Webhooks />
              <Feed />
            </>
          ),
          "Audit and proof": <Audit />,
          "Event log": <EventLog />,
          "Read models": <Projections />,
          Ingestion: <Ingestion />,
        }}
      />
    </Page>
  );
}
