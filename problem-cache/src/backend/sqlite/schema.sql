-- MIGraphX's table, as MIGraphX declares it.
CREATE TABLE IF NOT EXISTS solutions (
    device_key TEXT NOT NULL,
    problem_key TEXT NOT NULL,
    solution TEXT NOT NULL,
    PRIMARY KEY (device_key, problem_key)
) WITHOUT ROWID;

-- The id is the digest of a row's three cells.
CREATE TABLE IF NOT EXISTS gpu_passes_notes (id TEXT NOT NULL PRIMARY KEY, notes TEXT NOT NULL) WITHOUT ROWID;

-- Has a row while every key is canonical and every solution usable. Any program's write empties it.
CREATE TABLE IF NOT EXISTS gpu_passes_tidy (tidy INTEGER PRIMARY KEY);
CREATE TRIGGER IF NOT EXISTS gpu_passes_on_insert AFTER INSERT ON solutions BEGIN DELETE FROM gpu_passes_tidy; END;
CREATE TRIGGER IF NOT EXISTS gpu_passes_on_update AFTER UPDATE ON solutions BEGIN DELETE FROM gpu_passes_tidy; END;
CREATE TRIGGER IF NOT EXISTS gpu_passes_on_delete AFTER DELETE ON solutions BEGIN DELETE FROM gpu_passes_tidy; END;
