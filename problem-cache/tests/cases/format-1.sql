BEGIN TRANSACTION;
CREATE TABLE solutions (
    device_key TEXT NOT NULL,
    problem_key TEXT NOT NULL,
    solution TEXT NOT NULL,
    PRIMARY KEY (device_key, problem_key)
) WITHOUT ROWID;
INSERT INTO solutions VALUES('{"cu_count":0,"device_name":"*","gfx_name":"*","wavefront_size":0}','{"name":"op","problem":1}','7341');
INSERT INTO solutions VALUES('{"cu_count":304,"device_name":"gfx942:*","gfx_name":"gfx942","wavefront_size":64}','{"name":"op","problem":1}','"family"');
INSERT INTO solutions VALUES('{"cu_count":304,"device_name":"gfx942:sramecc+:xnack-","gfx_name":"gfx942","wavefront_size":64}','{"name":"op","problem":1}','"plain"');
INSERT INTO solutions VALUES('{"cu_count":304,"device_name":"gfx942:sramecc+:xnack-","gfx_name":"gfx942","wavefront_size":64}','{"name":"pad","problem":{"by":[-1,2.0],"mode":"µ\t","value":1e-05}}','{"tile":8}');
CREATE TABLE gpu_passes_notes (id TEXT NOT NULL PRIMARY KEY, notes TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO gpu_passes_notes VALUES('3b850afaed2f6024eaf1bc8c4851360a','{"time":{"estimated_ms":2.0}}');
INSERT INTO gpu_passes_notes VALUES('739dc47bb677615414a3e7489a83d231','{"provenance":{"graphics_clock_mhz":2100,"vram_bytes":206158430208},"time":{"measured_ms":0.0112},"version":"1.0"}');
CREATE TABLE gpu_passes_tidy (tidy INTEGER PRIMARY KEY);
INSERT INTO gpu_passes_tidy VALUES(1);
CREATE TRIGGER gpu_passes_on_insert AFTER INSERT ON solutions BEGIN DELETE FROM gpu_passes_tidy; END;
CREATE TRIGGER gpu_passes_on_update AFTER UPDATE ON solutions BEGIN DELETE FROM gpu_passes_tidy; END;
CREATE TRIGGER gpu_passes_on_delete AFTER DELETE ON solutions BEGIN DELETE FROM gpu_passes_tidy; END;
PRAGMA user_version = 1;
COMMIT;
