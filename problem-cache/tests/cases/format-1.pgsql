CREATE TABLE gpu_passes_format (version integer NOT NULL);
INSERT INTO gpu_passes_format VALUES (1);
CREATE TABLE gpu_passes_solutions (
    id text PRIMARY KEY,
    device_key text NOT NULL,
    problem_key text NOT NULL,
    solution text NOT NULL,
    notes_id text,
    notes text
);
CREATE INDEX ON gpu_passes_solutions (device_key);
INSERT INTO gpu_passes_solutions VALUES ('c1207b289e86b762ca613734ea41e0c3', '{"cu_count":0,"device_name":"*","gfx_name":"*","wavefront_size":0}', '{"name":"op","problem":1}', '7341', NULL, NULL);
INSERT INTO gpu_passes_solutions VALUES ('2d40f9cb39f731b77f91d85229af53f4', '{"cu_count":304,"device_name":"gfx942:*","gfx_name":"gfx942","wavefront_size":64}', '{"name":"op","problem":1}', '"family"', '3b850afaed2f6024eaf1bc8c4851360a', '{"time":{"estimated_ms":2.0}}');
INSERT INTO gpu_passes_solutions VALUES ('55697bd89430c8603863ce5199eabb45', '{"cu_count":304,"device_name":"gfx942:sramecc+:xnack-","gfx_name":"gfx942","wavefront_size":64}', '{"name":"op","problem":1}', '"plain"', NULL, NULL);
INSERT INTO gpu_passes_solutions VALUES ('ba8de64e6c2f1fcb3cb9b37ca4f33be6', '{"cu_count":304,"device_name":"gfx942:sramecc+:xnack-","gfx_name":"gfx942","wavefront_size":64}', '{"name":"pad","problem":{"by":[-1,2.0],"mode":"µ\t","value":1e-05}}', '{"tile":8}', '739dc47bb677615414a3e7489a83d231', '{"provenance":{"graphics_clock_mhz":2100,"vram_bytes":206158430208},"time":{"measured_ms":0.0112},"version":"1.0"}');
