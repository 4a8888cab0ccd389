// A titled panel. Every screen is made of these.
import type { ReactNode } from "react";

type CardProps = {
  title: ReactNode;
  /** What stands opposite the title, such as buttons or a badge. */
  toolbar?: ReactNode;
  children?: ReactNode;
};

export function Card({ title, toolbar, children }: CardProps): ReactNode {
  return (
    <section className="card">
      <header>
        <h2>{title}</h2>
        <div className="row">{toolbar}</div>
      </header>
      {children}
    </section>
  );
}
