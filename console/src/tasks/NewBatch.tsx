// Collects several orders, and queues all of them or none.

import { useSessionStorage } from "@mantine/hooks";
import type { ReactNode } from "react";

import { call } from "../api/client";
import { ApiError } from "../api/problem";
import type { Schemas } from "../api/types";
import { ActionButton, CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import { Hint, Section } from "../ui/layout";
import { type Column, actionsColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { setUrlState } from "../ui/url";
import { TASK_TYPES, TERM_FIELDS, useOrderFields } from "./orderFields";

type Order = Schemas["TaskCreateRequest"];

export function NewBatch(): ReactNode {
  const [orders, setOrders] = useSessionStorage<Order[]>({
    key: "batch",
    defaultValue: [],
  });
  const fields = [...useOrderFields(), ...TERM_FIELDS];

  async function queueAll(): Promise<void> {
    await call("post", "/tasks/batch", { body: { tasks: orders } }).catch(
      sayWhichOrder,
    );
    setOrders([]);
    setUrlState({ tab: null });
  }

  const columns: Column<Order>[] = [
    { header: "No.", value: (order) => orders.indexOf(order) + 1 },
    { header: "What to do", value: summaryOf },
    { header: "Robot", value: (order) => order.robotId },
    { header: "Order", value: (order) => order.externalId },
    { header: "After", value: (order) => order.after?.join(", ") },
    actionsColumn((order) => (
      <ActionButton
        label="Remove"
        onClick={() => setOrders(orders.filter((other) => other !== order))}
      />
    )),
  ];
  const actions = (
    <>
      <FormButton<Order>
        label="Add an order"
        submitLabel="Add"
        role="Operator"
        fields={fields}
        onSubmit={(order) => setOrders([...orders, order])}
      />
      <CommandButton
        label="Queue all"
        role="Operator"
        isPrimary
        isDisabled={orders.length === 0}
        done="All are queued"
        command={queueAll}
      />
    </>
  );
  return (
    <Section title="Orders that belong together" actions={actions}>
      <Hint>
        If one can't be queued, none is. An order can come after an earlier one,
        by its order number.
      </Hint>
      <DataTable
        name="orders"
        rows={orders}
        columns={columns}
        idOf={(order) => orders.indexOf(order)}
        emptyText="No orders yet."
      />
    </Section>
  );
}

function summaryOf({ taskType, parameters }: Order): string {
  const { from, to, point, actionType } = parameters;
  const type = TASK_TYPES.find(({ value }) => value === taskType)?.label;
  const subject = [from, to, point, actionType].filter(Boolean).join(" → ");
  return subject ? `${type}: ${subject}` : `${type}`;
}

function sayWhichOrder(error: Error): never {
  const pointer = error instanceof ApiError ? error.faults[0]?.pointer : "";
  const index = pointer?.match(/^\/tasks\/(\d+)/)?.[1];
  throw index ? new Error(`No. ${Number(index) + 1}: ${error.message}`) : error;
}
