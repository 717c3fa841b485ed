int placeholder_tiles;
