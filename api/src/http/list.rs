//! One page of a list, with the cursor of the next.

use axum::response::Response;
use retrace_domain::DateTime;
use retrace_projections::Page;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    Result,
    openapi::Schemas,
    reply::{Answer, ResponseHead, json_content},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct List<T> {
    pub(crate) items: Vec<T>,
    pub(crate) next_cursor: Option<String>,
}

impl<T> List<T> {
    /// Makes a page of what was fetched. `fetch_limit` is one more than the page holds, so if
    /// there are that many items, there is a next page.
    pub(crate) fn from_fetched<C: ToString>(
        mut items: Vec<T>,
        fetch_limit: usize,
        cursor_of: fn(&T) -> C,
    ) -> Self {
        let mut next_cursor = None;
        if items.len() >= fetch_limit {
            items.truncate(fetch_limit - 1);
            next_cursor = items.last().map(|last| cursor_of(last).to_string());
        }
        Self { items, next_cursor }
    }

    /// Cuts a page out of a list that is at hand as a whole, and whose items have no time.
    pub(crate) fn from_all(all: Vec<T>, page: Page) -> Self {
        Self::from_all_by_time(all, page, |_| None)
    }

    /// Cuts a page out of a list that is at hand as a whole. A cursor is an item's number in it.
    pub(crate) fn from_all_by_time(
        all: Vec<T>,
        page: Page,
        time_of: fn(&T) -> Option<DateTime>,
    ) -> Self {
        let page_size = page.limit - 1;
        let mut items = Vec::new();
        let mut last_number = page.cursor.unwrap_or(0);
        for (number, item) in (1..).zip(all) {
            if number <= last_number || !is_within(page, time_of(&item)) {
                continue;
            }
            if items.len() == page_size {
                let next_cursor = Some(last_number.to_string());
                return Self { items, next_cursor };
            }
            items.push(item);
            last_number = number;
        }
        Self {
            items,
            next_cursor: None,
        }
    }

    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> List<U> {
        List {
            items: self.items.into_iter().map(convert).collect(),
            next_cursor: self.next_cursor,
        }
    }
}

fn is_within(page: Page, time: Option<DateTime>) -> bool {
    let Some(time) = time else {
        return true;
    };
    page.from.is_none_or(|from| from <= time) && page.to.is_none_or(|to| time <= to)
}

impl<T: Serialize + ToSchema> Answer for List<T> {
    fn content(schemas: &mut Schemas) -> Value {
        json_content(list_schema(schemas.reference_to::<T>()))
    }

    fn into_response(self) -> Result<Response> {
        ResponseHead::default().with_json(serde_json::to_vec(&self))
    }
}

fn list_schema(item: Value) -> Value {
    json!({
        "type": "object",
        "required": ["items", "nextCursor"],
        "properties": {
            "items": {"type": "array", "items": item},
            "nextCursor": {"type": ["string", "null"]},
        },
    })
}
