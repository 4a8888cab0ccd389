// A grid of values, each under its label.
import type { ReactNode } from "react";

type ValueListProps = { valuesByLabel: Record<string, ReactNode> };

export function ValueList({ valuesByLabel }: ValueListProps): ReactNode {
  return (
    <dl>
      {Object.entries(valuesByLabel).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
