//! Images, which are kept outside the logs, each under the hash of its content.

use sha2::{Digest, Sha256};

use crate::{Log, Result};

#[derive(sqlx::FromRow)]
pub struct Image {
    pub media_type: String,
    pub data: Vec<u8>,
}

impl Image {
    /// In hexadecimal.
    pub fn sha256(&self) -> String {
        hex::encode(Sha256::digest(&self.data))
    }
}

impl Log {
    pub async fn image(&self, sha256: &str) -> Result<Option<Image>> {
        let image = sqlx::query_as("SELECT media_type, data FROM images WHERE sha256 = $1")
            .bind(sha256)
            .fetch_optional(&self.pool)
            .await?;
        Ok(image)
    }

    /// Storing the same image again changes nothing.
    pub async fn store_image(&self, image: &Image) -> Result<()> {
        sqlx::query("INSERT INTO images VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(image.sha256())
            .bind(&image.media_type)
            .bind(&image.data)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// The size of all images together.
    pub async fn image_bytes(&self) -> Result<usize> {
        let bytes: i64 =
            sqlx::query_scalar("SELECT coalesce(sum(octet_length(data)), 0) FROM images")
                .fetch_one(&self.pool)
                .await?;
        Ok(bytes as usize)
    }
}
