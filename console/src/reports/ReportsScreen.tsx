// The four reports, and what other fleets would achieve.

import type { ReactNode } from "react";

import { Page, TabbedPanels } from "../ui/layout";
import { Faults } from "./Faults";
import { Simulations } from "./Simulations";
import { Studies } from "./Studies";
import { Throughput } from "./Throughput";
import { Utilisation } from "./Utilisation";
import { Waiting } from "./Waiting";

export function ReportsScreen(): ReactNode {
  return (
    <Page title="Reports">
      <TabbedPanels
        panels={{
          Throughput: <Throughput />,
          Utilisation: <Utilisation />,
          Waiting: <Waiting />,
          Faults: <Faults />,
          Studies: <Studies />,
          Simulations: <Simulations />,
        }}
      />
    </Page>
  );
}
