//! Changes to one element of a map, of any kind.

use retrace_domain::{
    ElementId, MapVersionId,
    map::{Command, Element, ElementKind, MapHeader, MapVersion},
};
use serde_json::Value;

use super::{Maps, header_of, version_in_use};
use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

/// Makes the caller's view of an element, from the map as a change has left it. Receipts store that
/// view, and a retry gets it back.
pub type RenderElement = fn(&MapVersion, ElementId) -> Result<Value>;

pub struct EditedElement {
    pub element_id: ElementId,
    /// What the caller's [`RenderElement`] made of it.
    pub view: Value,
    /// The sequence of the map.
    pub sequence: i64,
}

/// An added or replaced element as receipts store it: its view and its id.
type StoredEdit = Versioned<(Value, ElementId)>;

/// Closes a node or a path for maintenance, or opens it again.
#[derive(Clone, Copy)]
pub struct MaintenanceChange {
    pub kind: ElementKind,
    pub element_id: ElementId,
    pub is_closed: bool,
}

impl Maps {
    /// The element gets a new id unless the caller brings one.
    pub async fn add_element(
        &self,
        context: &Context,
        id: MapVersionId,
        element_id: Option<ElementId>,
        element: &Element,
        render: RenderElement,
    ) -> Result<EditedElement> {
        let element_id = element_id.unwrap_or_else(new_id);
        let edit = Edit {
            map_version_id: id,
            element_id,
            command: Command::Add(vec![(element_id, element.clone())]),
            render,
        };
        self.edit(context, &edit).await
    }

    pub async fn replace_element(
        &self,
        context: &Context,
        id: MapVersionId,
        element_id: ElementId,
        element: &Element,
        render: RenderElement,
    ) -> Result<EditedElement> {
        let edit = Edit {
            map_version_id: id,
            element_id,
            command: Command::Replace(element_id, element.clone()),
            render,
        };
        self.edit(context, &edit).await
    }

    pub async fn remove_element(
        &self,
        context: &Context,
        id: MapVersionId,
        kind: ElementKind,
        element_id: ElementId,
    ) -> Result<Versioned<MapHeader>> {
        context
            .run(&self.log, |unit| async move {
                let map = unit.execute(&id, Command::Remove(kind, element_id)).await?;
                Ok(header_of(map))
            })
            .await
    }

    /// Closing or opening something on a version that has been replaced does the same on the active
    /// one.
    pub async fn set_maintenance(
        &self,
        context: &Context,
        id: MapVersionId,
        change: MaintenanceChange,
        render: RenderElement,
    ) -> Result<EditedElement> {
        let view = context
            .run(&self.log, |unit| change.apply(unit, id, render))
            .await?;
        Ok(EditedElement {
            element_id: change.element_id,
            view: view.value,
            sequence: view.sequence,
        })
    }

    async fn edit(&self, context: &Context, edit: &Edit) -> Result<EditedElement> {
        let stored = context.run(&self.log, |unit| edit.apply(unit)).await?;
        // A retry gets the id that the first request made, not its own.
        let (view, element_id) = stored.value;
        Ok(EditedElement {
            element_id,
            view,
            sequence: stored.sequence,
        })
    }
}

/// A command that adds or replaces an element, and how to show the result.
struct Edit {
    map_version_id: MapVersionId,
    element_id: ElementId,
    command: Command,
    render: RenderElement,
}

impl Edit {
    async fn apply(&self, unit: UnitOfWork) -> Result<StoredEdit> {
        let command = self.command.clone();
        let map = unit
            .execute::<MapVersion>(&self.map_version_id, command)
            .await?;
        let view = (self.render)(&map.value, self.element_id)?;
        Ok(Versioned {
            value: (view, self.element_id),
            sequence: map.sequence,
        })
    }
}

impl MaintenanceChange {
    async fn apply(
        self,
        unit: UnitOfWork,
        id: MapVersionId,
        render: RenderElement,
    ) -> Result<Versioned<Value>> {
        let command = Command::SetMaintenance(self.kind, self.element_id, self.is_closed);
        let named = unit.execute::<MapVersion>(&id, command.clone()).await?;

        let in_use = version_in_use(&unit, id).await?;
        let is_replaced = in_use.header.version > named.value.header.version;
        if is_replaced && in_use.element(self.kind, self.element_id).is_ok() {
            let in_use_id = in_use.header.map_version_id;
            unit.execute::<MapVersion>(&in_use_id, command).await?;
        }

        Ok(Versioned {
            value: render(&named.value, self.element_id)?,
            sequence: named.sequence,
        })
    }
}
