// Lists and adds users, changes their roles, and disables them.
import type { ChangeEvent, ReactNode } from "react";
import { call } from "../../api/client";
import { ROLES } from "../../api/login";
import { useAllItems } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { CommandButton } from "../../ui/CommandButton";
import { CommandError } from "../../ui/CommandError";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Select } from "../../ui/Select";
import { type Column, Table } from "../../ui/Table";
import { useCommandRunner } from "../../ui/useCommandRunner";

type User = Schemas["User"];
type Role = Schemas["Role"];

export function UsersCard(): ReactNode {
  const usersQuery = useAllItems("/users");
  const { run, errorMessage } = useCommandRunner();

  function changeRole(user: User, role: Role): void {
    void run(() =>
      call("put", "/users/{id}/roles", {
        params: { id: user.userId },
        body: { roles: [role] },
      }),
    );
  }

  const columns: Column<User>[] = [
    { header: "Name", cell: (user) => user.username },
    {
      header: "Role",
      cell: (user) => <RoleSelect user={user} onChange={changeRole} />,
    },
    { header: "Robots", cell: describeAccess },
    { header: "", cell: (user) => <DisableButton user={user} /> },
  ];

  return (
    <Card title="Users" toolbar={<CommandError message={errorMessage} />}>
      <Loaded query={usersQuery}>
        {(users) => (
          <Table rows={users} columns={columns} emptyText="No users." />
        )}
      </Loaded>
      <Form submitLabel="Add user" onSubmit={addUser}>
        <Field label="Name" name="username" autoComplete="off" />
        <Field
          label="Password"
          name="password"
          type="password"
          autoComplete="new-password"
        />
        <Select label="Role" name="role" options={ROLES} />
      </Form>
    </Card>
  );
}

async function addUser({
  username,
  password,
  role,
}: FormValues): Promise<void> {
  await call("post", "/users", {
    body: { username, password, roles: [role as Role] },
  });
}

/** The robots and sites that a user is limited to. A user with neither list has no limit. */
function describeAccess({ allowedRobotIds, allowedSiteIds }: User): string {
  if (!allowedRobotIds && !allowedSiteIds) {
    return "All";
  }
  const allowedIds = [...(allowedRobotIds ?? []), ...(allowedSiteIds ?? [])];
  return allowedIds.join(", ") || "None";
}

type RoleSelectProps = {
  user: User;
  onChange: (user: User, role: Role) => void;
};

function RoleSelect({ user, onChange }: RoleSelectProps): ReactNode {
  function handleChange(event: ChangeEvent<HTMLSelectElement>): void {
    onChange(user, event.target.value as Role);
  }

  return (
    <select aria-label="Role" value={user.roles.at(-1)} onChange={handleChange}>
      {ROLES.map((role) => (
        <option key={role}>{role}</option>
      ))}
    </select>
  );
}

type DisableButtonProps = { user: User };

function DisableButton({ user }: DisableButtonProps): ReactNode {
  async function toggleDisabled(): Promise<void> {
    await call("patch", "/users/{id}", {
      params: { id: user.userId },
      body: { isDisabled: !user.isDisabled },
    });
  }

  return (
    <CommandButton command={toggleDisabled}>
      {user.isDisabled ? "Enable" : "Disable"}
    </CommandButton>
  );
}
