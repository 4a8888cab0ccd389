// The Maps screen: the editor of one map version, the list of them all, and the simulations of a
// published one.
import { type ReactNode, useState } from "react";
import { useAllItems } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { Loaded } from "../../ui/Loaded";
import { MapEditor } from "./MapEditor";
import { MapListCard } from "./MapListCard";
import { SimulationsCard } from "./SimulationsCard";

type MapsScreenProps = { id?: string };

export function MapsScreen({ id: mapVersionId }: MapsScreenProps): ReactNode {
  const mapsQuery = useAllItems("/maps", { order: "desc" });
  // The warnings of the last import or publication.
  const [warnings, setWarnings] = useState<Schemas["Fault"][]>([]);

  const maps = mapsQuery.data ?? [];
  const newestMap = maps.at(0);
  const map = mapVersionId
    ? maps.find((candidate) => candidate.mapVersionId === mapVersionId)
    : newestMap;

  function renderEditor(): ReactNode {
    if (!map) {
      return (
        <Card title="Map">
          <p className="empty">
            There is no map here. Import one, or create it.
          </p>
        </Card>
      );
    }
    return (
      <MapEditor key={map.mapVersionId} map={map} onWarnings={setWarnings} />
    );
  }

  return (
    <>
      <Loaded query={mapsQuery}>{renderEditor}</Loaded>
      <div>
        {warnings.length > 0 && (
          <WarningsCard warnings={warnings} onDismiss={() => setWarnings([])} />
        )}
        <MapListCard maps={maps} onWarnings={setWarnings} />
        {map?.status === "PUBLISHED" && (
          <SimulationsCard mapVersionId={map.mapVersionId} />
        )}
      </div>
    </>
  );
}

type WarningsCardProps = {
  warnings: Schemas["Fault"][];
  onDismiss: () => void;
};

function WarningsCard({ warnings, onDismiss }: WarningsCardProps): ReactNode {
  return (
    <Card
      title="Warnings"
      toolbar={<button onClick={onDismiss}>Dismiss</button>}
    >
      <ul>
        {warnings.map((warning, index) => (
          <li key={index}>{warning.detail}</li>
        ))}
      </ul>
    </Card>
  );
}
