// One user: their role, their robots, their password or keys, and their leaving.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { type Versioned, call, callVersioned } from "../api/client";
import type { Schemas } from "../api/types";
import { ROLES, useUser } from "../api/user";
import { useRobotOptions } from "../robots/useRobotOptions";
import { CommandButton } from "../ui/command/CommandButton";
import { EditButton } from "../ui/command/EditButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { Facts, Link, Section } from "../ui/layout";
import { optionsInWords } from "../ui/Picker";
import { Status } from "../ui/Status";
import { pathWith } from "../ui/url";
import { Keys } from "./Keys";

type User = Schemas["User"];
type AccessChoice = Schemas["Access"] & { isLimited: boolean };

/** Each role includes the lower ones, so one is enough. */
export const ROLE_FIELD: Field = {
  name: "roles",
  label: "Role",
  isRequired: true,
  options: optionsInWords(ROLES),
  codec: {
    write: (roles) =>
      ROLES.findLast((role) => (roles as string[]).includes(role)) ?? "",
    read: (role) => [role],
  },
};

export const PASSWORD_FIELD: Field = {
  name: "password",
  label: "Password",
  kind: "password",
  isRequired: true,
  autoComplete: "new-password",
};

export function stateOfUser(user: User): string {
  if (user.isErased) {
    return "ERASED";
  }
  return user.isDisabled ? "DISABLED" : "ACTIVE";
}

function isLimited(user: User): boolean {
  return Boolean(user.allowedRobotIds ?? user.allowedSiteIds);
}

export function accessInWords(user: User): string {
  const sites = user.allowedSiteIds?.map((site) => `those at ${site}`) ?? [];
  return isLimited(user)
    ? [...(user.allowedRobotIds ?? []), ...sites].join(", ") || "None"
    : "All";
}

export function UserPanel({ user }: { user: User }): ReactNode {
  const auditLink = (
    <Link
      to={pathWith("/admin", { tab: "Audit and proof", actor: user.userId })}
    >
      What they did
    </Link>
  );
  return (
    <Section
      title={user.displayName}
      status={<Status state={stateOfUser(user)} />}
      actions={auditLink}
    >
      <Facts
        facts={{
          Username: user.username,
          Role: user.roles.join(", "),
          Robots: accessInWords(user),
        }}
      />
      {!user.isErased && (
        <Group gap={6}>
          <RightsButtons user={user} />
          <LeavingButtons user={user} />
        </Group>
      )}
      {user.kind === "SERVICE" && <Keys userId={user.userId} />}
    </Section>
  );
}

function RightsButtons({ user }: { user: User }): ReactNode {
  const params = { id: user.userId };
  const accessFields: Field[] = [
    { name: "isLimited", label: "Only some robots", kind: "switch" },
    {
      name: "allowedRobotIds",
      label: "These robots",
      kind: "list",
      options: useRobotOptions(),
      whenEmpty: [],
      showsIf: (inputs) => inputs.isLimited === true,
    },
    {
      name: "allowedSiteIds",
      label: "And those at these sites",
      kind: "list",
      whenEmpty: [],
      showsIf: (inputs) => inputs.isLimited === true,
    },
  ];

  async function load(): Promise<Versioned<User & AccessChoice>> {
    const { resource, etag } = await callVersioned("get", "/users/{id}", {
      params,
    });
    return { resource: { ...resource, isLimited: isLimited(resource) }, etag };
  }

  async function setAccess(
    { allowedRobotIds, allowedSiteIds }: AccessChoice,
    ifMatch?: string,
  ): Promise<void> {
    await call("put", "/users/{id}/access", {
      params,
      body: { allowedRobotIds, allowedSiteIds },
      ifMatch,
    });
  }

  return (
    <>
      <EditButton<Schemas["UserRoles"]>
        label="Change role"
        fields={[ROLE_FIELD]}
        load={load}
        onSubmit={(body, ifMatch) =>
          call("put", "/users/{id}/roles", { params, body, ifMatch })
        }
      />
      <EditButton
        label="Limit to robots"
        fields={accessFields}
        load={load}
        onSubmit={setAccess}
      />
      <EditButton<Schemas["UserChanges"]>
        label="Rename"
        fields={[
          { name: "displayName", label: "Display name", isRequired: true },
        ]}
        load={load}
        onSubmit={(body, ifMatch) =>
          call("patch", "/users/{id}", { params, body, ifMatch })
        }
      />
      {user.kind === "PERSON" && (
        <FormButton<Schemas["NewPassword"]>
          label="Set password"
          done="Saved"
          explanation="This logs them out everywhere."
          fields={[PASSWORD_FIELD]}
          onSubmit={(body) =>
            call("put", "/users/{id}/password", { params, body })
          }
        />
      )}
    </>
  );
}

function LeavingButtons({ user }: { user: User }): ReactNode {
  const params = { id: user.userId };
  const isOneself = useUser().userId === user.userId;
  const consequence = isOneself
    ? "This is you. You are logged out, and can't log in again."
    : `${user.username} is logged out, and can't log in again.`;
  return (
    <>
      <CommandButton
        label={user.isDisabled ? "Enable" : "Disable"}
        question={!user.isDisabled && consequence}
        done="Saved"
        command={() =>
          call("patch", "/users/{id}", {
            params,
            body: { isDisabled: !user.isDisabled },
          })
        }
      />
      <CommandButton
        label="Erase"
        question={`${consequence} The name and the addresses are deleted for good.`}
        done="They are erased"
        command={() => call("post", "/users/{id}/erase", { params })}
      />
    </>
  );
}
