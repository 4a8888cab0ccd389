//! The image of a level. The level names it by its hash, and the image itself is in no event.

use imagesize::ImageType;
use retrace_domain::{
    ElementId, MapVersionId, Refusal,
    map::{Command, Element, ElementKind, FloorPlan, Level, MapVersion, Spot},
};
use retrace_eventlog::Image;
use serde_json::Value;

use super::{EditedElement, Maps, RenderElement};
use crate::{Context, Result, Versioned, command::UnitOfWork};

const MIB: usize = 1024 * 1024;
const MAX_IMAGE_BYTES: usize = 8 * MIB;
const MAX_BYTES_IN_ALL: usize = 1024 * MIB;
/// A browser can't draw a larger one.
const MAX_SIDE_PIXELS: usize = 16_384;

/// An image for a level. What it leaves out stays as the level has it.
pub struct FloorPlanUpload {
    pub level_id: ElementId,
    pub origin_x: Option<f64>,
    pub origin_y: Option<f64>,
    pub meters_per_pixel: Option<f64>,
    pub image: Image,
}

/// Tells the format from the content, and refuses what is no PNG or JPEG of a size that we take.
pub fn read_floor_plan(data: &[u8]) -> Result<Image, Refusal> {
    let refusal = |code, detail: String| Refusal::invalid("", code, detail);
    if data.len() > MAX_IMAGE_BYTES {
        let detail = format!("a floor plan is at most {} MiB", MAX_IMAGE_BYTES / MIB);
        return Err(refusal("too_large", detail));
    }
    let media_type = match imagesize::image_type(data) {
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Jpeg) => "image/jpeg",
        _ => {
            return Err(refusal(
                "unknown_format",
                "a floor plan is a PNG or a JPEG".into(),
            ));
        }
    };

    let size = imagesize::blob_size(data)
        .map_err(|error| refusal("malformed", format!("the image can't be read: {error}")))?;
    if size.width.max(size.height) > MAX_SIDE_PIXELS {
        let detail = format!("a floor plan is at most {MAX_SIDE_PIXELS} pixels wide and high");
        return Err(refusal("too_large", detail));
    }
    Ok(Image {
        media_type: media_type.into(),
        data: data.to_vec(),
    })
}

impl Maps {
    pub async fn set_floor_plan(
        &self,
        context: &Context,
        id: MapVersionId,
        upload: &FloorPlanUpload,
        render: RenderElement,
    ) -> Result<EditedElement> {
        let view = context
            .run(&self.log, |unit| store(unit, id, upload, render))
            .await?;
        Ok(EditedElement {
            element_id: upload.level_id,
            view: view.value,
            sequence: view.sequence,
        })
    }

    pub async fn floor_plan(&self, map: &MapVersion, level_id: ElementId) -> Result<Image> {
        let plan = level_of(map, level_id)?.floor_plan.as_ref();
        let image = match plan.and_then(|plan| plan.image_sha256.as_ref()) {
            Some(sha256) => self.log.image(sha256).await?,
            None => None,
        };
        Ok(image.ok_or_else(|| Refusal::not_found("image of the level", level_id))?)
    }
}

async fn store(
    unit: UnitOfWork,
    id: MapVersionId,
    upload: &FloorPlanUpload,
    render: RenderElement,
) -> Result<Versioned<Value>> {
    let map = unit.get::<MapVersion>(&id).await?;
    let mut level = level_of(&map, upload.level_id)?.clone();
    level.floor_plan = Some(upload.placed_like(level.floor_plan)?);
    let replace = Command::Replace(upload.level_id, Element::Level(level));
    let changed = unit.execute::<MapVersion>(&id, replace).await?;

    // The image is there before any event names it.
    if unit.log.image_bytes().await? + upload.image.data.len() > MAX_BYTES_IN_ALL {
        let detail = format!(
            "all floor plans together are at most {} MiB",
            MAX_BYTES_IN_ALL / MIB
        );
        return Err(Refusal::conflict("too_many_images", detail).into());
    }
    unit.log.store_image(&upload.image).await?;

    Ok(Versioned {
        value: render(&changed.value, upload.level_id)?,
        sequence: changed.sequence,
    })
}

impl FloorPlanUpload {
    fn placed_like(&self, earlier: Option<FloorPlan>) -> Result<FloorPlan, Refusal> {
        let earlier_scale = earlier.as_ref().map(|plan| plan.meters_per_pixel);
        let Some(meters_per_pixel) = self.meters_per_pixel.or(earlier_scale) else {
            let detail = "the level has no floorPlan yet, so give metersPerPixel";
            return Err(Refusal::invalid("/metersPerPixel", "missing_field", detail));
        };
        let origin = earlier
            .as_ref()
            .map_or_else(Spot::default, |plan| plan.origin);
        Ok(FloorPlan {
            origin: Spot::new(
                self.origin_x.unwrap_or(origin.x),
                self.origin_y.unwrap_or(origin.y),
            ),
            meters_per_pixel,
            rotation_rad: earlier.map_or(0.0, |plan| plan.rotation_rad),
            image_sha256: Some(self.image.sha256()),
        })
    }
}

fn level_of(map: &MapVersion, id: ElementId) -> Result<&Level, Refusal> {
    match map.element(ElementKind::Level, id)? {
        Element::Level(level) => Ok(level),
        _ => Err(Refusal::not_found("level", id)),
    }
}
