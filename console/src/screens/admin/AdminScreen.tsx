// The Admin screen: users, the audit trail, and the health of the server's background work.
import type { ReactNode } from "react";
import { AuditCard } from "./AuditCard";
import { DeadLettersCard } from "./DeadLettersCard";
import { IngestionCard } from "./IngestionCard";
import { ProjectionsCard } from "./ProjectionsCard";
import { UsersCard } from "./UsersCard";

export function AdminScreen(): ReactNode {
  return (
    <>
      <div>
        <UsersCard />
        <AuditCard />
        <DeadLettersCard />
      </div>
      <div>
        <ProjectionsCard />
        <IngestionCard />
      </div>
    </>
  );
}
