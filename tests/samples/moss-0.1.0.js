(() => {

class Gpu {
constructor(gl, { shaders, pieces }) {
Object.assign(this, { gl, shaders, pieces, passes: {} });
}
texture(format, [width, height]) {
const gl = this.gl, texture = gl.createTexture();
const levels = format === gl.RGBA8 ? 1 + Math.floor(Math.log2(Math.max(width, height))) : 1;
gl.bindTexture(gl.TEXTURE_2D, texture);
gl.texStorage2D(gl.TEXTURE_2D, levels, format, width, height);
for (const edge of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, edge, gl.CLAMP_TO_EDGE);
this.filter(texture, gl.NEAREST, gl.NEAREST);
return texture;
}
filter(texture, shrinking, growing) {
const gl = this.gl;
gl.bindTexture(gl.TEXTURE_2D, texture);
gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, shrinking);
gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, growing);
}
write(texture, box, values) {
const gl = this.gl;
gl.bindTexture(gl.TEXTURE_2D, texture);
gl.texSubImage2D(gl.TEXTURE_2D, 0, ...box, gl.RGBA, gl.FLOAT, values);
}
surface(format, size, count = 1) {
return this.target(size, Array.from({ length: count }, () => this.texture(format, size)));
}
target(size, textures, depth = null) {
const gl = this.gl, framebuffer = gl.createFramebuffer();
const slots = textures.map((_, index) => gl.COLOR_ATTACHMENT0 + index);
gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
slots.forEach((slot, index) => gl.framebufferTexture2D(gl.FRAMEBUFFER, slot, gl.TEXTURE_2D, textures[index], 0));
gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, depth, 0);
gl.drawBuffers(slots);
return { framebuffer, textures, box: [0, 0, ...size] };
}
compile(name, vertex) {
const gl = this.gl, program = gl.createProgram();
for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, name]]) {
const shader = gl.createShader(kind);
gl.shaderSource(shader, this.shaders[source].map(piece => this.pieces[piece]).join(""));
gl.compileShader(shader);
gl.attachShader(program, shader);
}
gl.linkProgram(program);
if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
throw new Error(`${name}: ${gl.getAttachedShaders(program)?.map(shader => gl.getShaderInfoLog(shader))}`);
}
const setters = {
[gl.FLOAT]: "1fv", [gl.FLOAT_VEC2]: "2fv", [gl.FLOAT_VEC3]: "3fv", [gl.FLOAT_VEC4]: "4fv",
[gl.INT_VEC2]: "2iv", [gl.UNSIGNED_INT]: "1uiv",
};
const uniforms = Array.from({ length: gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS) }, (_, index) => {
const { name, type } = gl.getActiveUniform(program, index);
return [name.replace("[0]", ""), gl.getUniformLocation(program, name), `uniform${setters[type] ?? "1iv"}`];
});
return { program, uniforms };
}
run(name, surface, box, inputs, points = 0) {
const gl = this.gl, { program, uniforms } = (this.passes[name] ??= this.compile(name, points ? "points" : "cover"));
gl.useProgram(program);
gl.bindFramebuffer(gl.FRAMEBUFFER, surface.framebuffer);
gl.viewport(...(box ?? surface.box));
let unit = 0;
for (const [key, location, setter] of uniforms) {
let value = inputs[key];
if (value instanceof WebGLTexture || value === null) {
gl.activeTexture(gl.TEXTURE0 + unit);
gl.bindTexture(gl.TEXTURE_2D, value);
value = unit++;
}
if (value !== undefined) gl[setter](location, [value].flat(2));
}
gl.drawArrays(points ? gl.POINTS : gl.TRIANGLES, 0, points || 3);
}
}
const named = (name, { textures }) => Object.fromEntries(textures.map((texture, index) => [name + index, texture]));
class Automaton {
wind = 0;
seed = Math.floor(Math.random() * 2 ** 32);
constructor(gpu, model) {
const gl = gpu.gl, { grid, margin, frequencies } = model;
const tiles = grid.map((side, axis) => Math.ceil(side / model.tile[axis]));
const tiled = tiles.map((count, axis) => count * model.tile[axis]), padded = tiled.map(side => side + 2 * margin);
Object.assign(this, { gpu, model, fireRate: model.fireRate, tiles: [1, 1, ...tiles], box: [margin, margin, ...grid], slots: [margin, margin, ...tiled] });
const depth = gpu.texture(gl.DEPTH_COMPONENT16, padded);
[this.cells, this.updates] = [0, 1].map(() => gpu.target(padded, gpu.surface(gl.RGBA32F, padded, 4).textures, depth));
[this.counted, this.planned] = [0, 1].map(() => gpu.surface(gl.RGBA32UI, tiles.map(count => count + 2)));
this.gates = gpu.target(padded, [], depth);
const longest = Math.max(...grid), waves = gpu.texture(gl.RGBA32F, [longest, frequencies.length || 1]);
frequencies.forEach((frequency, row) => {
const phases = Array.from({ length: longest }, (_, at) => grid.map(side => frequency * (2 * at / (side - 1 || 1) - 1)));
gpu.write(waves, [0, row, longest, 1], new Float32Array(phases.flat().flatMap(phase => [Math.sin(phase), Math.cos(phase)])));
});
this.inputs = { grid, waves, turn: [1, 0], ...named("state", this.cells) };
this.reset();
}
reset() {
const { grid, seeds, seedCell } = this.model, state = new Float32Array(grid[0] * grid[1] * 16);
for (const [x, y] of seeds) state.set(seedCell, (y * grid[0] + x) * 16);
this.state = state;
this.steps = 0;
}
step(count = 1) {
const { gpu, counted, planned, tiles, slots } = this, gl = gpu.gl;
const inputs = { ...this.inputs, ...named("updates", this.updates), seed: this.seed, wind: this.wind, fire_rate: this.fireRate };
const [afterCount, afterPlan] = [counted, planned].map(({ textures }) => ({ ...inputs, tiles: textures[0] }));
if (this.edited) gpu.run("survey", counted, tiles, inputs);
gl.enable(gl.DEPTH_TEST);
for (; count > 0; count--) {
gpu.run("plan", planned, tiles, { ...afterCount, now: this.steps++ });
gl.depthFunc(gl.ALWAYS);
gl.depthMask(true);
gpu.run("gate", this.gates, slots, { ...afterPlan, edited: this.edited });
gl.depthFunc(gl.LESS);
gl.depthMask(false);
gpu.run("update", this.updates, slots, { ...afterPlan, depth: 0.75 }, 2 * tiles[2] * tiles[3]);
gpu.run("count", counted, tiles, afterPlan);
gpu.run("commit", this.cells, this.box, { ...afterCount, depth: 0.25 });
this.edited = false;
}
gl.disable(gl.DEPTH_TEST);
}
damage(x, y, radius, to = [x, y]) {
this.gpu.run("erase", this.cells, this.box, { stroke: [x, y, ...to], radius });
this.edited = true;
}
get state() {
const gl = this.gpu.gl, part = new Float32Array(this.box[2] * this.box[3] * 4), state = new Float32Array(part.length * 4);
gl.bindFramebuffer(gl.FRAMEBUFFER, this.cells.framebuffer);
for (let index = 0; index < 4; index++) {
gl.readBuffer(gl.COLOR_ATTACHMENT0 + index);
gl.readPixels(...this.box, gl.RGBA, gl.FLOAT, part);
part.forEach((value, at) => { state[(at >> 2) * 16 + index * 4 + (at & 3)] = value; });
}
return state;
}
set state(state) {
this.cells.textures.forEach((texture, index) => {
const part = new Float32Array(state.length / 4).map((_, at) => state[(at >> 2) * 16 + index * 4 + (at & 3)]);
this.gpu.write(texture, this.box, part);
});
this.edited = true;
}
}
class Renderer {
marks = {};
lookedAt = 0;
constructor(automaton, photo) {
const { gpu, model } = automaton, gl = gpu.gl;
Object.assign(this, { automaton, size: model.grid.map((side, axis) => side * model.dots[axis]) });
this.picture = gpu.surface(gl.RGBA32F, this.size);
if (!photo) return;
this.rest = [0, 1].map(() => gpu.surface(gl.RGBA32F, model.grid));
this.target = gpu.texture(gl.RGBA8, this.size);
gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, gl.RGBA, gl.UNSIGNED_BYTE, photo);
}
draw(name, style, settle) {
const { automaton, rest, target = null, size } = this, { gpu, model } = automaton, gl = gpu.gl;
const view = model.views[name], inputs = { ...automaton.inputs, ...style, target, spread: view.spread };
if (rest) {
gpu.run("settle", rest[1], null, { ...inputs, rest: rest[0].textures[0], elapsed: Math.max(automaton.steps - this.lookedAt, 0) });
rest.reverse();
this.lookedAt = automaton.steps;
}
gpu.run("picture", this.picture, null, { ...inputs, rest: rest?.[0].textures[0] ?? null, settling: Boolean(rest && settle) });
const marks = (this.marks[view.sites] ??= gpu.surface(gl.RGBA8, view.sites, 2)), [near, far] = marks.textures;
gpu.run(name, marks, null, { ...inputs, picture: this.picture.textures[0] });
gpu.filter(near, gl.LINEAR, gl.LINEAR);
gpu.filter(far, gl.LINEAR_MIPMAP_LINEAR, gl.LINEAR);
gl.generateMipmap(gl.TEXTURE_2D);
const screen = [gl.drawingBufferWidth, gl.drawingBufferHeight];
let pitch = Math.min(screen[0] / size[0], screen[1] / size[1]) * view.site_size[0];
const loss = pitch < 2 ? model.onePixelLoss : model.snapLoss;
if (view.patterned && pitch % 1 <= loss * pitch) pitch = Math.floor(pitch);
const scale = pitch / view.site_size[0], corner = screen.map((side, axis) => Math.round((side - size[axis] * scale) / 2));
this.toCell = point => point.map((share, axis) => (share * screen[axis] - corner[axis]) / scale / model.dots[axis] - 0.5);
const placing = { near, far, pitch: [pitch, pitch], origin: [corner[0], screen[1] - corner[1]] };
gpu.run(view.round ? "dots" : "squares", { framebuffer: null }, [0, 0, ...screen], { ...style, ...placing });
}
}
function decodePhoto(url) {
const bytes = Uint8Array.from(atob(url.split(",")[1]), character => character.charCodeAt(0));
return createImageBitmap(new Blob([bytes]), { premultiplyAlpha: "none", colorSpaceConversion: "none" });
}
function defineElement(model) {
if (customElements.get(model.tag)) return;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const between = (low, high) => low + Math.random() * (high - low);
customElements.define(model.tag, class extends HTMLElement {
#canvas; #still; #photo; #renderer; #frame; #scheme; #drawn; #stroke; #cleanUp;
#onScreen = false; #failed = false; #starting = false; #owed = 0; #idleIn = model.idle.first; #last = 0;
get automaton() { return this.#renderer?.automaton; }
connectedCallback() {
if (!this.shadowRoot) this.#build();
this.role ??= "img";
this.ariaLabel ??= model.label;
const wake = () => this.#wake(), listening = new AbortController(), { signal } = listening;
const visibility = new IntersectionObserver(entries => { this.#onScreen = entries.at(-1).isIntersecting; wake(); });
visibility.observe(this);
for (const query of [stillness, matchMedia("(prefers-color-scheme: dark)")]) query.addEventListener("change", wake, { signal });
document.addEventListener("visibilitychange", wake, { signal });
const themeSwitch = new MutationObserver(wake);
for (const node of [document.documentElement, document.body ?? this]) themeSwitch.observe(node, { attributes: true });
this.#cleanUp = () => { listening.abort(); visibility.disconnect(); themeSwitch.disconnect(); };
}
disconnectedCallback() {
this.#cleanUp();
this.#onScreen = false;
this.#wake();
}
#build() {
const [width, height] = model.grid.map((side, axis) => side * model.dots[axis]), sheet = new CSSStyleSheet();
sheet.replaceSync(`:host { display: block; position: relative; aspect-ratio: ${width} / ${height}; }
:host([hidden]), [hidden] { display: none; }
canvas, img { position: absolute; inset: 0; width: 100%; height: 100%; }
img { object-fit: contain; }
canvas { cursor: crosshair; touch-action: pan-y pinch-zoom; }`);
this.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
const canvas = (this.#canvas = Object.assign(document.createElement("canvas"), { hidden: true }));
this.#still = Object.assign(document.createElement(model.stills ? "img" : "slot"), { alt: "" });
this.shadowRoot.append(canvas, this.#still);
canvas.onpointerdown = event => {
if (event.button !== 0) return;
canvas.setPointerCapture(event.pointerId);
this.#stroke = { from: this.#cellUnder(event) };
if (event.pointerType !== "touch") this.#scribble(event);
};
canvas.onpointermove = event => {
if (event.pointerType !== "touch" || Math.abs(event.movementX) > Math.abs(event.movementY)) this.#scribble(event);
};
canvas.onpointerup = event => { this.#scribble(event); this.#stroke = null; };
canvas.onpointercancel = () => { this.#stroke = null; };
canvas.addEventListener("webglcontextlost", event => {
event.preventDefault();
this.#renderer = undefined;
this.#failed = true;
this.#wake();
});
canvas.addEventListener("webglcontextrestored", () => { this.#failed = false; this.#wake(); });
}
async #start() {
this.#starting = true;
try {
this.#photo ??= model.photo && await decodePhoto(model.photo);
const gl = this.#canvas.getContext("webgl2", { antialias: false, depth: false, powerPreference: "low-power" });
this.#failed = !gl?.getExtension("EXT_color_buffer_float");
if (!this.#failed) {
const automaton = new Automaton(new Gpu(gl, model), model);
automaton.step();
this.#renderer = new Renderer(automaton, this.#photo);
this.#drawn = null;
}
} catch (error) {
console.warn(`<${model.tag}> shows a still:`, error);
this.#failed = true;
}
this.#starting = false;
this.#wake();
}
#wake() {
cancelAnimationFrame(this.#frame);
const pen = new OffscreenCanvas(1, 1).getContext("2d");
pen.fillStyle = getComputedStyle(this).color;
pen.fillRect(0, 0, 1, 1);
this.#scheme = pen.getImageData(0, 0, 1, 1).data[1] > 127 ? "dark" : "light";
const moves = !this.#failed && !stillness.matches;
this.#canvas.hidden = !moves;
this.#still.hidden = moves;
if (model.stills && !moves) this.#still.src = model.stills[this.#scheme];
if (!moves || !this.#onScreen || document.hidden || this.#starting) return;
if (!this.#renderer) return void this.#start();
this.#last = performance.now();
this.#frame = requestAnimationFrame(now => this.#tick(now));
}
#number(name, fallback, low, high) {
const value = parseFloat(this.getAttribute(name));
return Number.isNaN(value) ? fallback : Math.min(Math.max(value, low), high);
}
#tick(now) {
this.#frame = requestAnimationFrame(later => this.#tick(later));
const automaton = this.automaton, seconds = Math.min(Math.max(now - this.#last, 0) / 1000, 0.07);
const rate = this.#number("rate", model.rate, 0, 600);
this.#last = Math.max(now, this.#last);
this.#owed += seconds * rate;
automaton.wind = this.#number("wind", 0, -1, 1);
if (this.#owed >= 1) automaton.step(Math.floor(this.#owed));
this.#owed %= 1;
const { on, places, radius, seconds: pause } = model.idle, idle = this.getAttribute("idle");
if (rate && places.length && (idle ? idle !== "off" : on) && (this.#idleIn -= seconds) < 0) {
automaton.damage(...places[Math.floor(between(0, places.length))], radius);
this.#idleIn = between(...pause);
}
this.#draw();
}
#draw() {
const canvas = this.#canvas, { width, height } = canvas.getBoundingClientRect();
const size = [width, height].map(side => Math.max(Math.round(side * devicePixelRatio), 1));
const [view, theme] = ["view", "theme"].map(name => this.getAttribute(name));
const settle = this.getAttribute("settle") !== "off";
const look = [size, view, theme, settle, this.#scheme, this.automaton.steps].join();
if (look === this.#drawn) return;
this.#drawn = look;
if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
const style = Object.hasOwn(model.themes, theme)
? model.themes[theme] : { ...model.themes[model.pair[this.#scheme]], ground: [0, 0, 0, 0] };
this.#renderer.draw(Object.hasOwn(model.views, view) ? view : model.view, style, settle);
}
#cellUnder({ clientX, clientY }) {
const { left, top, width, height } = this.#canvas.getBoundingClientRect();
return this.#renderer?.toCell?.([(clientX - left) / width, (clientY - top) / height]);
}
#scribble(event) {
const to = this.#stroke?.from && this.#cellUnder(event);
if (!to) return;
this.automaton.damage(...this.#stroke.from, model.brush, to);
this.#stroke.from = to;
this.#drawn = null;
}
});
}

defineElement({"grid":[32,32],"dots":[1,1],"margin":8,"tile":[8,4],"fireRate":0.5,"rate":30,"snapLoss":0.15,"onePixelLoss":0.3,"seeds":[[16,16]],"seedCell":[0.0,0.0,0.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"frequencies":[],"photo":null,"brush":3.6,"idle":{"on":false,"first":5.0,"seconds":[2.5,5.0],"radius":2.0,"places":[[19,21],[18,23],[17,14],[20,14],[14,16],[20,25],[18,9],[17,20],[29,17],[5,13],[17,8],[5,15],[14,5],[4,22],[21,21],[14,20],[7,26],[14,24],[22,14],[28,17],[13,22],[5,14],[6,15],[25,22],[7,12],[17,22],[8,12],[5,17],[18,24],[21,7],[27,19],[20,19]]},"view":"tones","views":{"braille":{"round":true,"patterned":true,"sites":[128,128],"site_size":[0.25,0.25],"spread":4,"character":2},"tones":{"round":false,"patterned":false,"sites":[32,32],"site_size":[1.0,1.0],"spread":4,"character":2},"color":{"round":false,"patterned":false,"sites":[32,32],"site_size":[1.0,1.0],"spread":4,"character":2},"dither":{"round":false,"patterned":true,"sites":[128,128],"site_size":[0.25,0.25],"spread":4,"character":2}},"themes":{"night":{"ink_color":[0.9843,0.9647,0.8863],"tones":[[0.2392,0.298,0.0275],[0.4,0.502,0.0431],[0.8039,0.8353,0.5922]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":false,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.0549,0.0627,0.051,1]},"ember":{"ink_color":[1.0,0.7686,0.4902],"tones":[[0.3412,0.1098,0.0706],[0.7686,0.3137,0.1216],[1.0,0.8039,0.5412]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":false,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.0824,0.0431,0.0353,1]},"abyss":{"ink_color":[0.7216,0.9451,1.0],"tones":[[0.0588,0.2078,0.3294],[0.1059,0.5255,0.6392],[0.7059,0.9529,0.9176]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":false,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.0235,0.0627,0.1098,1]},"orchid":{"ink_color":[0.9765,0.8627,1.0],"tones":[[0.2078,0.1255,0.3725],[0.5412,0.2824,0.7216],[0.9725,0.7647,0.902]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":false,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.0706,0.0471,0.1176,1]},"paper":{"ink_color":[0.0784,0.0824,0.0588],"tones":[[0.2392,0.298,0.0275],[0.4,0.502,0.0431],[0.8039,0.8353,0.5922]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":true,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.9804,0.9647,0.9176,1]},"rose":{"ink_color":[0.3608,0.0392,0.1412],"tones":[[0.4627,0.0784,0.2039],[0.8667,0.3137,0.4078],[0.9765,0.7412,0.6902]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":true,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.9922,0.9451,0.9255,1]},"delft":{"ink_color":[0.0431,0.1216,0.3882],"tones":[[0.0745,0.1647,0.451],[0.2392,0.4353,0.8392],[0.7059,0.8039,0.9608]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":true,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.9529,0.9647,0.9843,1]},"lilac":{"ink_color":[0.1647,0.0667,0.3137],"tones":[[0.2157,0.1255,0.4157],[0.5216,0.3765,0.8],[0.8471,0.7765,0.9569]],"palette":[[0.239215686917305,0.2980392277240753,0.027450980618596077],[0.4000000059604645,0.501960813999176,0.04313725605607033],[0.8039215803146362,0.8352941274642944,0.5921568870544434]],"on_light":true,"colored":false,"inverted":false,"brightness":0.0,"contrast":1.0,"ground":[0.9686,0.9529,0.9882,1]}},"shaders":{"cover":[0,1],"survey":[0,2,3,4,5,6,7,8,9,10],"plan":[0,2,3,4,5,6,7,11],"gate":[0,2,3,4,5,6,7,12],"count":[0,2,3,4,5,6,7,13],"commit":[0,2,3,4,5,6,7,14,15],"erase":[0,2,4,14,16],"picture":[0,2,4,8,17,18],"braille":[0,19,4,20,21,22],"tones":[0,19,4,20,23,22],"color":[0,19,4,20,24,22],"dither":[0,19,4,20,25,22],"dots":[0,26,27],"squares":[0,28,27],"points":[0,2,3,4,5,6,7,29],"update":[0,2,3,4,5,6,7,8,30,31,14,32]},"pieces":["#version 300 es\nprecision highp float;\nprecision highp int;\nprecision highp sampler2D;\nprecision highp usampler2D;\n","\nuniform float depth;\nvoid main(){\nvec2 corner=vec2(gl_VertexID==1?3.0:-1.0,gl_VertexID==2?3.0:-1.0);\ngl_Position=vec4(corner,2.0*depth - 1.0,1.0);\n}\n","#define ALIVE 3\n#define ALIVE_THRESHOLD 0.1\n#define WIND_STRENGTH 0.4\n#define DOTS_X 1\n#define DOTS_Y 1\n#define COLORS 3\n#define MARGIN 8\n","\nuniform usampler2D tiles;\nuniform sampler2D updates0,updates1,updates2,updates3;\nuvec3 masks_of(ivec2 tile){return texelFetch(tiles,tile + 1,0).xyz;}\nuint alive_in(ivec2 tile){return masks_of(tile).x;}\n","\nuniform ivec2 grid;\nconst ivec2 DOTS=ivec2(DOTS_X,DOTS_Y);\nconst vec2 CELL_SHAPE=vec2(1.0,float(DOTS_Y)/float(DOTS_X));\nfloat alive_value(mat4 cell){return cell[ALIVE/4][ALIVE % 4];}\nbool is_alive(mat4 cell){return alive_value(cell)>ALIVE_THRESHOLD;}\nbool within(ivec2 at,ivec2 size){return all(lessThan(uvec2(at),uvec2(size)));}\n","\nuniform uint seed;\nuniform uint now;\nuniform float fire_rate,wind;\nuint scramble(uint n){\nn=(n ^ (n>>16))*0x7feb352du;\nn=(n ^ (n>>15))*0x846ca68bu;\nreturn n ^ (n>>16);\n}\nuvec2 step_key(uint step_number){\nuint first=scramble(scramble(seed + 0x9e3779b9u) + step_number);\nreturn uvec2(first,scramble(first ^ seed));\n}\nbool draw_comes_up(ivec2 cell,uvec2 key){\nuint draw=scramble(scramble(uint(cell.y\u003c\u003c16|cell.x) ^ key.x) + key.y);\nfloat across=float(2*cell.x)/float(max(grid.x - 1,1)) - 1.0;\nreturn float(int(draw>>8))\u003c(fire_rate + WIND_STRENGTH*wind*across)*16777216.0;\n}\n","\nconst ivec2 TILE=ivec2(8,4);\nconst uint LEFT_COLUMN=0x01010101u,RIGHT_COLUMN=0x80808080u;\nivec2 cell_of(ivec2 tile,int bit){return tile*TILE + ivec2(bit&7,bit>>3);}\nivec2 tile_of(ivec2 cell){return cell>>ivec2(3,2);}\nuint mask_of(ivec2 cell){return 1u\u003c\u003c((cell.y&3)\u003c\u003c3|cell.x&7);}\nint count_bits(uint mask){\nmask -=mask>>1&0x55555555u;\nmask=(mask&0x33333333u) + (mask>>2&0x33333333u);\nreturn int(((mask + (mask>>4))&0x0f0f0f0fu)*0x01010101u>>24);\n}\nint pop_bit(inout uint mask){\nint lowest=int(mask&(0u - mask));\nmask&=mask - 1u;\nreturn ((floatBitsToInt(float(lowest))>>23) + 1)&31;\n}\nuint on_grid(ivec2 tile){\nivec2 beyond=max((tile + 1)*TILE - grid,0);\nreturn (0xffu>>beyond.x)*LEFT_COLUMN>>8*beyond.y;\n}\nuint alive_or_beside(ivec2 tile){\nuint own=alive_in(tile);\nuint from_left=own\u003c\u003c1&~LEFT_COLUMN|alive_in(tile - ivec2(1,0))>>7&LEFT_COLUMN;\nuint from_right=own>>1&~RIGHT_COLUMN|alive_in(tile + ivec2(1,0))\u003c\u003c7&RIGHT_COLUMN;\nreturn own|from_left|from_right;\n}\nuint eligible_in(ivec2 tile){\nuint own=alive_or_beside(tile);\nuint from_above=own\u003c\u003c8|alive_or_beside(tile - ivec2(0,1))>>24;\nuint from_below=own>>8|alive_or_beside(tile + ivec2(0,1))\u003c\u003c24;\nreturn (own|from_above|from_below)&on_grid(tile);\n}\nuint firing_in(ivec2 tile,uint eligible,uint step_number){\nuvec2 key=step_key(step_number);\nuint firing=0u;\nwhile (eligible !=0u){\nint bit=pop_bit(eligible);\nfiring|=uint(draw_comes_up(cell_of(tile,bit),key))\u003c\u003cbit;\n}\nreturn firing;\n}\nuniform bool edited;\n","\nint slot_at(ivec2 at){\nreturn at.x&1|(at.y&1)\u003c\u003c1|(at.x&2)\u003c\u003c1|(at.y&2)\u003c\u003c2|(at.x&4)\u003c\u003c2;\n}\nmat4 update_in(ivec2 tile,int slot){\nivec2 inside=ivec2(slot&1|slot>>1&2|slot>>2&4,slot>>1&1|slot>>2&2);\nivec2 at=tile*TILE + inside + MARGIN;\nreturn mat4(texelFetch(updates0,at,0),texelFetch(updates1,at,0),\ntexelFetch(updates2,at,0),texelFetch(updates3,at,0));\n}\n","\nuniform sampler2D state0,state1,state2,state3;\nmat4 state_at(ivec2 cell){\nivec2 at=cell + MARGIN;\nreturn mat4(texelFetch(state0,at,0),texelFetch(state1,at,0),\ntexelFetch(state2,at,0),texelFetch(state3,at,0));\n}\n","\nuint survey(ivec2 tile){\nuint alive=0u;\nfor (int bit=0; bit\u003c32; bit++){\nalive|=uint(is_alive(state_at(cell_of(tile,bit))))\u003c\u003cbit;\n}\nreturn alive;\n}\n","\nout uvec4 masks;\nvoid main(){masks=uvec4(survey(ivec2(gl_FragCoord.xy) - 1),0,0,0);}\n","\nout uvec4 masks;\nvoid main(){\nivec2 tile=ivec2(gl_FragCoord.xy) - 1;\nuint eligible=eligible_in(tile);\nmasks=uvec4(alive_in(tile),eligible,firing_in(tile,eligible,now),0);\n}\n","\nvoid main(){\nivec2 pixel=ivec2(gl_FragCoord.xy) - MARGIN;\nuvec3 masks=masks_of(tile_of(pixel));\nbool may_change=edited||(masks.y&mask_of(pixel)) !=0u;\ngl_FragDepth=slot_at(pixel)\u003ccount_bits(masks.z)?1.0:may_change?0.5:0.0;\n}\n","\nout uvec4 masks;\nvoid main(){\nivec2 tile=ivec2(gl_FragCoord.xy) - 1;\nuvec3 before=masks_of(tile);\nuint firing=before.z,alive=before.x&~firing;\nfor (int slot=0; firing !=0u; slot++){\nalive|=uint(is_alive(update_in(tile,slot)))\u003c\u003cpop_bit(firing);\n}\nmasks=uvec4(alive,before.yz,0);\n}\n","\nlayout(location=0) out vec4 part0;\nlayout(location=1) out vec4 part1;\nlayout(location=2) out vec4 part2;\nlayout(location=3) out vec4 part3;\nvoid write_cell(mat4 cell){\npart0=cell[0];\npart1=cell[1];\npart2=cell[2];\npart3=cell[3];\n}\n","\nvoid main(){\nivec2 cell=ivec2(gl_FragCoord.xy) - MARGIN,tile=tile_of(cell);\nuvec3 masks=masks_of(tile);\nuint own=mask_of(cell);\nbool kept=(masks.y&eligible_in(tile)&own) !=0u;\nif (kept&&(masks.z&own)==0u) discard;\nmat4 update=update_in(tile,count_bits(masks.z&own - 1u));\nwrite_cell(kept?update:mat4(0.0));\n}\n","\nuniform vec4 stroke;\nuniform float radius;\nvoid main(){\nvec2 offset=(floor(gl_FragCoord.xy) - float(MARGIN) - stroke.xy)*CELL_SHAPE;\nvec2 line=(stroke.zw - stroke.xy)*CELL_SHAPE;\noffset -=line*clamp(dot(offset,line)/max(dot(line,line),1e-12),0.0,1.0);\nif (dot(offset,offset)>radius*radius) discard;\nwrite_cell(mat4(0.0));\n}\n","\nuniform sampler2D target;\nvec4 guess_in(mat4 cell,ivec2 dot_in_cell){\n#if COLORS==3\nreturn cell[0];\n#else\nvec4 two_rows=dot_in_cell.y\u003c2?cell[0]:cell[1];\nvec2 row=(dot_in_cell.y&1)==0?two_rows.xy:two_rows.zw;\nreturn vec4(vec3(dot_in_cell.x==0?row.x:row.y),smoothstep(0.1,0.7,alive_value(cell)));\n#endif\n}\nvec4 photo_at(ivec2 pixel){\nvec4 photo=texelFetch(target,pixel,0);\nreturn vec4(photo.rgb*photo.a,photo.a);\n}\n","\nuniform sampler2D rest;\nuniform bool settling;\nout vec4 pixel;\nvoid main(){\nivec2 at=ivec2(gl_FragCoord.xy),cell=at/DOTS;\npixel=guess_in(state_at(cell),at - cell*DOTS);\nif (!all(lessThan(abs(pixel),vec4(1e6)))) pixel=vec4(0.0);\nif (settling){\nvec4 memory=texelFetch(rest,cell,0);\npixel=mix(pixel,photo_at(at)*memory.w,smoothstep(0.0,1.0,memory.x));\n}\n}\n","#define ALIVE 3\n#define ALIVE_THRESHOLD 0.1\n#define WIND_STRENGTH 0.4\n#define DOTS_X 1\n#define DOTS_Y 1\n#define COLORS 3\n#define MARGIN 8\n#define GLYPHS 0\n","\nuniform sampler2D picture;\nuniform int spread;\nuniform int character;\nuniform vec3 ink_color,tones[3];\nuniform bool on_light,colored,inverted;\nuniform float brightness,contrast;\nstruct Mark{\nvec3 color;\nfloat shown;\nfloat cover;\n};\nvec4 pixel_at(ivec2 pixel){\nbool inside=within(pixel,grid*DOTS);\nreturn inside?texelFetch(picture,inside?pixel:ivec2(0),0):vec4(0.0);\n}\nvec4 pixel_under(ivec2 dot_at){\nreturn clamp(pixel_at(ivec2((vec2(dot_at) + 0.5)/float(spread))),0.0,1.0);\n}\nfloat density(vec4 pixel){\nfloat luma=COLORS==1?pixel.r:dot(pixel.rgb,vec3(0.299,0.587,0.114));\nfloat light=luma*contrast + (brightness + 0.5 - 0.5*contrast)*pixel.a;\nreturn clamp(on_light !=inverted?pixel.a - light:light,0.0,1.0);\n}\nvec3 ink_for(vec4 pixel){\nif (!colored) return ink_color;\nvec3 own=min(pixel.rgb/max(pixel.a,0.1),1.0) + 0.002;\nreturn on_light?own*0.75:own/sqrt(max(own.r,max(own.g,own.b)));\n}\nMark dithered(ivec2 dot_at,float threshold){\nvec4 pixel=pixel_under(dot_at);\nfloat ink=density(pixel);\nreturn Mark(ink_for(pixel),float(ink>(on_light?1.0 - threshold:threshold)),ink);\n}\n","\nMark mark(ivec2 site){\nuint two_rows=(site.y&2)==0?0x6e4ca280u:0x5d7f91b3u;\nuint entry=two_rows>>4*((site.y&1)*4 + (site.x&3))&15u;\nreturn dithered(site,(float(entry) + 0.5)/16.0);\n}\n","\nlayout(location=0) out vec4 near;\nlayout(location=1) out vec4 far;\nvoid main(){\nMark made=mark(ivec2(gl_FragCoord.xy));\nnear=GLYPHS==1?vec4(made.color,made.shown/255.0):vec4(made.color,1.0)*made.shown;\nfar=vec4(made.color,1.0)*made.cover;\n}\n","\nuniform vec3 palette[3];\nMark mark(ivec2 site){\nvec4 pixel=pixel_at(site);\nvec3 color=pixel.rgb/max(pixel.a,ALIVE_THRESHOLD);\nvec3 away=vec3(distance(color,palette[0]),distance(color,palette[1]),distance(color,palette[2]));\nvec3 tone=away.x\u003c=min(away.y,away.z)?tones[0]:away.y\u003c=away.z?tones[1]:tones[2];\nfloat alive=float(pixel.a>ALIVE_THRESHOLD);\nreturn Mark(tone,alive,alive);\n}\n","\nMark mark(ivec2 site){\nvec4 pixel=clamp(pixel_at(site),0.0,1.0);\nreturn Mark(min(pixel.rgb/max(pixel.a,1e-4),1.0),pixel.a,pixel.a);\n}\n","\nMark mark(ivec2 site){\nuint phase=uint(site.x)*3242174889u + uint(site.y)*2447445414u;\nfloat folded=abs(float(phase>>8)/8388608.0 - 1.0);\nreturn dithered(site,mix(0.03,0.97,folded));\n}\n","#define GLYPHS 0\n#define ROUND 1\n#define FAR 1\n#define ON_SCREEN 1\n","\nuniform sampler2D near,far,atlas;\nuniform vec2 origin;\nuniform vec2 pitch;\nuniform vec4 ground;\nout vec4 color;\nconst float DOT_RADIUS=0.47,ATLAS_SIDE=16.0,TURN=6.2831853;\nfloat dot_shape(vec2 inside,bool is_exact){\nif (is_exact&&pitch.x==2.0) return smoothstep(-0.45,0.45,0.6 - length(inside - 0.3));\nfloat blur=(is_exact?0.6:0.95)/pitch.x;\nfloat disc=smoothstep(-blur,blur,DOT_RADIUS - length(inside - 0.5));\nif (is_exact) return pitch.x==1.0?1.0:disc;\nvec2 wave=cos(TURN*inside);\nfloat bump=0.62 - 0.22*(wave.x + wave.y) - 0.06*wave.x*wave.y;\nreturn mix(mix(0.82,bump,smoothstep(2.2,3.0,pitch.x)),disc,smoothstep(4.5,7.5,pitch.x));\n}\nvoid main(){\n#ifdef EXACT\nconst bool is_exact=EXACT==1;\n#else\nbool is_exact=fract(vec4(pitch,origin))==vec4(0.0);\n#endif\nvec2 sites=vec2(textureSize(near,0));\nvec2 at=(gl_FragCoord.xy - origin)/pitch;\n#ifdef ON_SCREEN\nat.y=-at.y;\n#endif\n#if GLYPHS\nvec4 made=texelFetch(near,ivec2(clamp(at,vec2(0.0),sites - 1.0)),0);\nfloat number=floor(made.a*255.0 + 0.5),row=floor(number/ATLAS_SIDE);\nvec2 in_atlas=(vec2(number - row*ATLAS_SIDE,row) + fract(at))/ATLAS_SIDE;\nfloat level=log2(float(textureSize(atlas,0).x)/ATLAS_SIDE/pitch.x) - 0.5;\nvec4 paint=vec4(made.rgb,1.0)*textureLod(atlas,in_atlas,level).r;\n#else\nfloat softness=is_exact||ROUND==0?1.0:clamp(pitch.x,1.0,1.6);\nvec2 seam=floor(at + 0.5);\nvec2 crisp=seam + clamp((at - seam)*pitch/softness,-0.5,0.5);\nvec4 paint=texture(near,crisp/sites);\n#endif\n#if FAR\nfloat nearness=GLYPHS==1?smoothstep(2.0,4.0,pitch.x):smoothstep(1.25,2.0,pitch.x);\npaint=mix(texture(far,at/sites),paint,nearness);\n#endif\n#if ROUND\npaint*=dot_shape(fract(at),is_exact);\n#endif\nvec2 from_edge=clamp(min(at,sites - at)*pitch + 0.5,0.0,1.0);\npaint*=from_edge.x*from_edge.y;\ncolor=paint + ground*(1.0 - paint.a);\n}\n","#define GLYPHS 0\n#define ROUND 0\n#define FAR 1\n#define ON_SCREEN 1\n","\nuniform float depth;\nvoid main(){\nivec2 tile_counts=textureSize(tiles,0) - 2;\nint number=gl_VertexID>>1,side=gl_VertexID&1,row=number/tile_counts.x;\nivec2 tile=ivec2(number - row*tile_counts.x,row);\nvec2 middle=(vec2(tile) + vec2(0.25 + 0.5*float(side),0.5))/vec2(tile_counts);\nbool is_used=count_bits(masks_of(tile).z)>16*side;\ngl_Position=vec4(is_used?2.0*middle - 1.0:vec2(-9.0),is_used?2.0*depth - 1.0:9.0,1.0);\ngl_PointSize=4.0;\n}\n","\nuniform vec2 turn;\nuniform sampler2D waves;\nstruct Sensed{\nmat4 value,sobel_x,sobel_y,laplacian;\n};\nSensed sense(ivec2 cell,int d){\nmat4 centre=state_at(cell);\nmat4 l=state_at(cell + ivec2(-d,0)),r=state_at(cell + ivec2(d,0));\nmat4 t=state_at(cell + ivec2(0,-d)),b=state_at(cell + ivec2(0,d));\nmat4 tl=state_at(cell + ivec2(-d,-d)),br=state_at(cell + ivec2(d,d));\nmat4 tr=state_at(cell + ivec2(d,-d)),bl=state_at(cell + ivec2(-d,d));\nmat4 falling=br - tl,rising=tr - bl;\nmat4 x=2.0*(r - l) + falling + rising;\nmat4 y=2.0*(b - t) + falling - rising;\nmat4 laplacian=0.125*(l + r + t + b) + 0.0625*(tl + tr + bl + br) - 0.75*centre;\nvec2 by=turn/8.0;\nreturn Sensed(centre,by.x*x - by.y*y,by.y*x + by.x*y,laplacian);\n}\nvec4 position(ivec2 cell,int frequency){\nreturn vec4(texelFetch(waves,ivec2(cell.x,frequency),0).xy,\ntexelFetch(waves,ivec2(cell.y,frequency),0).zw);\n}\n","mat4 network(ivec2 cell){\nSensed at1=sense(cell,1);\nvec4 p0=at1.value[0];\nvec4 p1=at1.value[1];\nvec4 p2=at1.value[2];\nvec4 p3=at1.value[3];\nvec4 p4=at1.sobel_x[0];\nvec4 p5=at1.sobel_x[1];\nvec4 p6=at1.sobel_x[2];\nvec4 p7=at1.sobel_x[3];\nvec4 p8=at1.sobel_y[0];\nvec4 p9=at1.sobel_y[1];\nvec4 p10=at1.sobel_y[2];\nvec4 p11=at1.sobel_y[3];\nvec4 h0=max((mat4(-127,-56,31,-52,63,-75,-37,-93,56,121,7,13,27,57,-1,10)*p0+\nmat4(-1,15,14,27,-4,9,7,23,2,-49,2,-46,3,40,2,71)*p1+\nmat4(-19,-32,-3,19,-32,27,10,-1,8,4,-6,-40,18,27,-29,-61)*p2+\nmat4(-24,4,5,-46,-17,9,17,-28,3,-10,10,-15,6,-12,3,-54)*p3+\nmat4(-24,-127,-1,85,-28,72,32,-127,52,25,-49,-59,12,48,0,32)*p4+\nmat4(0,-25,-37,108,-8,-23,11,-4,19,-4,127,25,-3,3,-7,-28)*p5+\nmat4(24,-57,-8,15,-17,15,5,-2,-14,-32,41,-18,15,-11,19,-115)*p6+\nmat4(1,-22,-18,21,-19,11,-9,36,-17,-12,-2,-18,-1,10,5,61)*p7+\nmat4(-38,15,70,27,-1,23,-39,110,35,-103,-39,50,5,-19,-7,-83)*p8+\nmat4(4,8,3,50,1,-20,1,99,23,-29,18,64,34,-35,0,59)*p9+\nmat4(-4,-42,16,24,7,5,6,11,29,-8,14,31,-2,-39,-8,-58)*p10+\nmat4(10,3,14,112,40,15,0,5,-14,2,6,-14,-8,6,-2,110)*p11)*vec4(.01752478,.00865761,.01645598,.007564359)+vec4(.1749268,.1347656,.03781128,.01931763),0.0);\nvec4 h1=max((mat4(7,-6,35,-77,-19,127,-52,79,-42,-94,30,-28,-12,-3,-8,13)*p0+\nmat4(-1,-6,-1,2,-14,0,-4,3,0,-2,-5,-28,-17,-37,-30,-3)*p1+\nmat4(12,-19,54,-30,1,-31,6,86,-1,32,-4,1,-50,2,-13,-24)*p2+\nmat4(-6,52,-20,-39,10,-16,14,-27,-7,-15,9,8,12,35,-21,-1)*p3+\nmat4(-1,49,-14,-19,25,80,-42,20,87,-36,-8,15,-32,-71,29,-72)*p4+\nmat4(-14,-33,-16,-33,0,26,6,-3,-64,-9,-127,-1,-26,-62,-46,2)*p5+\nmat4(22,-12,-1,-18,-28,50,-7,71,10,-5,-24,-62,30,-10,-46,27)*p6+\nmat4(-77,-47,-28,-4,35,-21,41,-2,6,-21,10,-16,-31,-93,5,-21)*p7+\nmat4(-38,35,50,-127,-56,48,-84,11,127,-14,12,89,16,-13,29,-27)*p8+\nmat4(-17,80,-9,14,-4,21,-6,-17,-2,3,-7,26,3,4,-7,-85)*p9+\nmat4(-14,-11,20,10,-30,2,-11,15,5,-3,-3,24,-12,-37,8,-33)*p10+\nmat4(60,-50,-24,-52,20,-59,1,-38,4,2,-3,-3,-8,3,-34,56)*p11)*vec4(.01270164,.006783263,.01446111,.008110866)+vec4(.03598022,.15271,.164917,.1829834),0.0);\nvec4 h2=max((mat4(19,22,-58,-3,-10,67,58,-50,-9,-45,50,11,-11,-33,-33,36)*p0+\nmat4(5,0,7,16,3,-22,-26,35,4,79,-2,63,-5,-17,-23,11)*p1+\nmat4(-1,-26,-21,30,-2,-46,11,-120,-1,-27,-38,-9,-16,-5,44,6)*p2+\nmat4(8,-18,-44,18,6,5,-39,14,-3,18,12,-19,-1,18,-84,1)*p3+\nmat4(-15,13,-21,-42,-6,-28,127,76,18,36,-5,14,8,-17,-12,-26)*p4+\nmat4(-13,-13,-7,18,8,13,6,-31,3,27,-17,-16,-14,36,-61,-42)*p5+\nmat4(2,127,44,22,8,-18,60,62,8,86,-23,21,-3,-18,30,8)*p6+\nmat4(-4,89,-31,1,-1,-10,-10,-20,-5,-36,40,39,4,-15,-11,97)*p7+\nmat4(-22,64,-57,-20,-61,5,43,21,71,11,97,-1,24,-44,23,-87)*p8+\nmat4(13,-16,-71,2,-31,-73,5,65,16,-33,26,88,-4,1,-22,127)*p9+\nmat4(12,-29,-12,37,127,-29,-29,-13,33,0,-45,28,2,79,72,4)*p10+\nmat4(-10,-61,53,71,25,54,-93,14,-62,-5,26,23,33,-51,-9,57)*p11)*vec4(.01468931,.01063913,.009623477,.006821231)+vec4(-.2347412,.003959656,-.166748,.03814697),0.0);\nvec4 h3=max((mat4(3,75,38,-85,18,-80,-7,-46,-7,46,-10,55,-16,-69,-18,-3)*p0+\nmat4(5,-64,-4,-68,5,96,-20,-39,-11,65,-33,4,10,26,-16,4)*p1+\nmat4(1,-45,-14,16,11,32,-8,-15,7,-6,-38,5,0,-26,-20,-20)*p2+\nmat4(12,41,-50,14,-29,56,7,4,12,73,1,0,-13,-12,-27,13)*p3+\nmat4(13,-42,-127,41,-39,-2,17,6,17,-22,-40,45,31,52,70,1)*p4+\nmat4(-2,-78,5,31,6,119,-6,122,-6,36,35,-5,-10,-78,52,34)*p5+\nmat4(-41,51,-6,-22,8,-91,18,4,11,-67,35,23,17,4,-26,50)*p6+\nmat4(-5,-127,56,-16,35,26,21,-18,31,-25,42,18,10,64,15,33)*p7+\nmat4(-127,-4,12,64,-31,-70,42,50,25,94,-97,18,56,-93,-3,6)*p8+\nmat4(1,-29,7,118,-2,39,-15,71,-63,28,-6,33,3,3,8,55)*p9+\nmat4(-2,1,22,50,-7,35,-14,9,-22,33,-16,127,12,-12,25,27)*p10+\nmat4(-2,-23,-17,96,21,0,46,-73,9,-5,3,52,3,8,-10,103)*p11)*vec4(.01933033,.006479013,.01235374,.007310579)+vec4(.02908325,-.04220581,-.01255035,-.07659912),0.0);\nvec4 h4=max((mat4(127,-81,-27,18,-51,-11,52,-126,-40,2,-30,46,-13,27,-15,35)*p0+\nmat4(-13,-47,82,-27,-15,-2,11,-11,-24,3,-18,-3,-43,-1,15,30)*p1+\nmat4(-45,-21,28,30,1,29,-11,7,-6,-4,-47,42,18,-49,-46,23)*p2+\nmat4(-35,-19,-11,7,9,5,-17,41,3,-31,57,-12,-21,-23,23,-14)*p3+\nmat4(15,92,-65,32,-57,1,14,-26,12,-68,123,-127,0,5,-127,53)*p4+\nmat4(-13,15,11,-18,-2,75,-53,1,27,14,44,-38,-43,105,-77,33)*p5+\nmat4(-10,88,-18,11,8,62,15,-2,0,81,7,44,-12,31,20,-43)*p6+\nmat4(-1,127,66,17,-4,-31,-52,-28,6,65,35,-34,-33,99,-49,9)*p7+\nmat4(-18,80,25,127,-31,44,13,-63,36,-123,-81,-51,14,-13,-39,9)*p8+\nmat4(-8,17,36,64,11,-10,-6,20,-20,-102,-21,-68,0,-37,102,-13)*p9+\nmat4(1,-4,-6,-7,-18,31,56,-27,-10,25,-38,-38,14,-26,-68,-80)*p10+\nmat4(-19,14,18,54,-21,-8,27,-33,-4,90,54,-57,-30,60,10,61)*p11)*vec4(.01466055,.007963865,.00604177,.009494659)+vec4(.1351318,.007881165,.008499146,.02154541),0.0);\nvec4 h5=max((mat4(41,64,-82,-27,-33,-63,39,9,-7,-12,49,-16,9,-11,-1,34)*p0+\nmat4(5,-4,28,2,3,-11,-45,13,3,-23,-32,-23,5,-4,-36,39)*p1+\nmat4(-5,-9,14,7,-3,-13,44,-1,0,-23,-44,39,-19,-44,-38,-26)*p2+\nmat4(9,-35,-48,77,6,-20,31,-6,-2,-35,-6,-13,0,-38,34,27)*p3+\nmat4(-3,42,8,-91,-3,64,34,4,18,-94,30,122,3,-29,-34,0)*p4+\nmat4(0,11,18,-20,5,7,19,37,2,-23,-43,-11,-11,-26,22,-17)*p5+\nmat4(0,-17,-42,-67,1,-28,37,21,17,-4,86,13,-3,-44,-6,6)*p6+\nmat4(-6,-113,19,39,-3,-104,-6,-8,3,-62,38,68,-4,-70,-2,-49)*p7+\nmat4(1,66,51,127,-68,23,-55,-69,56,-25,-7,-36,28,-36,-32,8)*p8+\nmat4(17,-37,-37,-12,-31,5,-43,50,11,-66,-29,8,1,-15,-127,-15)*p9+\nmat4(6,-3,15,-48,127,-34,-11,32,41,-43,-19,20,6,6,96,-15)*p10+\nmat4(-2,-106,-9,-40,15,-24,33,90,-58,-125,6,-11,28,-127,-84,-38)*p11)*vec4(.01548589,.009462903,.009031109,.008967206)+vec4(.03997803,.02105713,.01887512,.121521),0.0);\nvec4 h6=max((mat4(79,-51,127,127,123,-116,-38,-89,-127,100,-96,-11,-60,-127,5,-3)*p0+\nmat4(11,-3,26,4,1,-33,21,-4,-106,30,20,39,52,24,-23,13)*p1+\nmat4(-29,-25,-7,-17,-74,-28,0,-6,3,-20,5,37,13,22,-7,1)*p2+\nmat4(-24,68,28,14,25,63,-29,0,48,30,-4,22,5,66,16,23)*p3+\nmat4(52,-20,82,56,-35,-50,-56,-68,-6,50,26,-11,9,-23,14,-11)*p4+\nmat4(3,-96,16,1,0,80,-26,11,0,-18,8,3,22,17,41,-26)*p5+\nmat4(-70,17,17,53,42,-3,-4,-6,53,37,-22,51,4,53,35,15)*p6+\nmat4(-20,-26,-9,-10,-20,-26,16,-23,-3,19,7,-1,7,24,23,-14)*p7+\nmat4(-97,98,-40,54,44,9,46,-36,116,-37,53,-1,-20,-49,16,-39)*p8+\nmat4(42,-55,-50,-18,-7,-100,6,-13,-2,-1,-18,21,92,67,4,12)*p9+\nmat4(26,-28,1,9,36,19,-7,0,10,40,-7,40,36,70,11,25)*p10+\nmat4(-35,50,9,-41,-17,36,16,17,10,0,3,0,23,14,23,-37)*p11)*vec4(.00753376,.006272163,.01321857,.01772716)+vec4(.1572266,.06964111,.1531982,.1241455),0.0);\nvec4 h7=max((mat4(63,37,-2,-69,-127,-35,-41,106,111,32,-14,38,57,-13,-2,-18)*p0+\nmat4(10,1,-11,19,-14,-50,-34,41,1,3,-11,-13,19,-2,-21,13)*p1+\nmat4(26,-3,-8,7,-5,7,-19,23,-5,-4,-71,19,45,2,-34,28)*p2+\nmat4(11,-2,-44,17,-1,-19,-20,-29,6,27,-6,18,-28,17,-34,-47)*p3+\nmat4(-108,-60,-127,-62,57,57,74,-6,-38,7,26,127,16,-11,59,-63)*p4+\nmat4(13,21,22,-28,2,0,-3,-69,21,-14,69,-1,-30,-24,-27,-51)*p5+\nmat4(14,18,93,-52,19,15,23,25,13,-18,33,-95,-3,-24,36,-6)*p6+\nmat4(12,-27,76,-73,26,30,10,57,-30,-9,-21,-19,48,21,79,-118)*p7+\nmat4(-84,-47,-68,-14,-6,2,-33,-10,27,44,60,-33,38,127,47,-39)*p8+\nmat4(9,18,-10,-48,20,63,65,22,-34,-42,32,75,-11,6,83,7)*p9+\nmat4(-2,-6,62,-53,49,-21,48,32,31,70,95,-26,31,88,-9,31)*p10+\nmat4(-33,3,0,-30,40,-9,-13,3,-5,-43,88,23,-36,-94,22,5)*p11)*vec4(.009428507,.01034761,.008615416,.007208098)+vec4(.1112671,-.006637573,-.05697632,.1219482),0.0);\nvec4 h8=max((mat4(-28,28,-12,15,35,-1,-55,-17,-33,0,87,-3,-32,-22,61,-19)*p0+\nmat4(-10,-20,-6,7,-1,-2,-5,5,-6,10,-127,-3,-3,4,-107,-9)*p1+\nmat4(-4,-13,-40,22,16,-9,-79,6,-12,-17,-10,-11,-35,-8,-8,-26)*p2+\nmat4(6,9,-42,-6,-26,-9,-6,6,-32,11,62,6,-4,-2,-3,-4)*p3+\nmat4(-35,-66,49,-23,-9,10,-93,33,5,127,13,-5,-39,13,85,-3)*p4+\nmat4(19,-10,-39,-33,-59,-27,45,12,-22,17,-6,127,-37,-10,30,-1)*p5+\nmat4(-22,17,-81,-7,-3,-8,-58,-1,-30,-5,87,12,-51,29,-20,21)*p6+\nmat4(-94,3,-21,-16,-38,14,-73,-10,-45,7,-10,1,-59,32,42,-12)*p7+\nmat4(-64,-49,15,-19,-21,-12,-51,13,127,78,44,9,74,8,-56,3)*p8+\nmat4(9,16,8,3,65,26,-58,2,34,-53,-10,8,-21,10,95,4)*p9+\nmat4(-5,10,-33,-1,30,41,-34,-4,55,-8,76,-1,70,-31,55,-11)*p10+\nmat4(17,10,-2,16,92,-15,22,-2,95,56,47,0,113,8,-31,-2)*p11)*vec4(.009861927,.01468956,.007080903,.01670347)+vec4(.01490021,-.1031494,.09393311,-.04943848),0.0);\nvec4 h9=max((mat4(15,-15,17,-47,-43,19,16,127,-6,-60,-56,-59,6,34,1,-23)*p0+\nmat4(-9,12,2,14,-6,-43,12,1,-3,4,-5,11,-9,-20,-21,5)*p1+\nmat4(-14,-5,2,-28,1,-40,10,24,-12,11,-18,21,2,-6,-19,16)*p2+\nmat4(-18,0,-27,16,-17,31,-4,2,-33,-44,-8,5,-20,-10,1,-9)*p3+\nmat4(-97,28,-76,-2,0,-82,127,-31,127,-25,-52,15,11,11,-23,44)*p4+\nmat4(-2,-4,7,-17,50,-19,-1,37,8,9,16,52,26,16,4,33)*p5+\nmat4(-3,-16,-15,15,31,51,23,6,6,111,2,31,18,10,-20,24)*p6+\nmat4(23,54,-9,61,-3,-10,0,3,6,40,-16,30,10,54,38,39)*p7+\nmat4(-6,-25,18,-53,-7,-5,26,95,-34,-3,-40,12,10,-63,-20,-39)*p8+\nmat4(25,2,18,10,11,-13,-28,-36,37,-103,-10,-16,9,-35,-30,-15)*p9+\nmat4(-17,63,-4,0,13,-9,-31,-11,41,-64,-11,13,-1,-18,-59,16)*p10+\nmat4(26,-82,-26,-4,-17,78,38,-5,14,38,-41,-11,68,-127,11,-3)*p11)*vec4(.01582653,.007934893,.01696269,.01342316)+vec4(.02513123,-.04562378,-.02809143,.1095581),0.0);\nvec4 h10=max((mat4(-12,-96,64,104,-106,56,64,27,2,-16,-49,55,39,22,-50,-127)*p0+\nmat4(0,42,3,-5,27,-42,-6,0,39,-43,-22,-13,27,-12,-5,-1)*p1+\nmat4(14,46,3,-5,51,1,-44,-3,-8,0,-44,-5,-39,-33,-18,10)*p2+\nmat4(50,-54,-13,-9,-29,-6,14,-6,-18,-53,-6,-3,-2,-19,-13,-6)*p3+\nmat4(-6,-47,27,52,5,-114,-27,32,-10,87,-10,-50,12,-68,4,-32)*p4+\nmat4(9,22,17,-18,16,3,-42,7,12,-66,-28,-6,24,-10,-67,-1)*p5+\nmat4(33,-1,-38,-16,39,57,-36,7,22,5,8,1,19,-77,15,9)*p6+\nmat4(34,94,-59,-23,2,-25,1,1,-5,66,17,9,4,-127,31,-13)*p7+\nmat4(-25,46,-9,-44,101,16,-127,18,-62,-64,27,12,-26,-47,28,25)*p8+\nmat4(-19,47,-7,-2,-26,-26,-27,2,-78,17,-7,-9,-91,60,31,15)*p9+\nmat4(-27,-70,-7,9,-30,25,12,-1,-95,-13,-29,-15,-22,-7,19,-1)*p10+\nmat4(-127,-26,-42,21,20,-25,-35,-39,6,17,23,1,12,71,-7,13)*p11)*vec4(.01559499,.007814922,.01192282,.01318781)+vec4(-.4221191,-.002593994,.01068115,-.04476929),0.0);\nvec4 h11=max((mat4(49,-23,78,-127,-5,17,40,125,-26,4,-91,54,57,-11,-33,-1)*p0+\nmat4(5,-3,-13,6,-5,3,37,-22,-7,-7,14,-60,1,38,-27,-76)*p1+\nmat4(2,-17,-17,-14,11,-6,-23,33,-5,-18,-16,-12,-19,-15,4,12)*p2+\nmat4(4,22,-17,-56,33,14,12,63,15,8,22,36,8,-29,-55,12)*p3+\nmat4(39,-45,29,29,-23,19,28,-12,-26,122,56,-90,-8,-85,-29,73)*p4+\nmat4(-3,-40,-11,-4,-4,-78,-17,-52,-21,98,-63,-49,-8,-48,-66,57)*p5+\nmat4(-12,121,-54,-45,9,-22,-45,-12,38,16,-61,32,-10,125,-24,13)*p6+\nmat4(-14,3,-110,-41,7,50,-69,-8,14,-113,39,-59,6,-24,58,68)*p7+\nmat4(127,-75,-56,92,-55,3,-26,-35,-69,127,24,-101,-34,4,-84,-2)*p8+\nmat4(9,-18,-31,-8,-9,-17,52,-36,-6,66,127,-37,-9,61,35,-30)*p9+\nmat4(4,15,-46,-18,10,-3,39,-26,12,28,4,65,7,23,-99,23)*p10+\nmat4(-23,-21,-48,-11,-1,-25,-43,27,12,7,26,0,-12,22,-22,-18)*p11)*vec4(.01598477,.007592211,.008134696,.009029838)+vec4(-.9760742,-.03808594,.03991699,.04257202),0.0);\nvec4 h12=max((mat4(49,-52,41,52,-31,-29,38,-45,-23,28,-30,-6,-31,26,-48,-8)*p0+\nmat4(-17,-35,-22,-5,39,-57,11,-4,-15,-29,12,47,-5,-16,5,-7)*p1+\nmat4(-5,-1,-17,-15,36,11,34,-20,-11,-30,-33,5,-44,-24,-22,-10)*p2+\nmat4(-6,-70,-23,-16,-1,-24,33,13,-11,-9,-22,3,-52,-51,8,-10)*p3+\nmat4(3,127,6,10,29,-35,-87,74,-46,-65,31,-127,-68,51,72,-27)*p4+\nmat4(-10,-30,26,-6,-36,-7,44,18,20,-34,-29,37,-39,66,-88,42)*p5+\nmat4(-7,18,4,83,59,-9,-127,41,-1,68,-16,71,-16,84,-5,31)*p6+\nmat4(-28,9,-51,80,17,-90,62,10,-32,-38,45,21,-50,-102,61,25)*p7+\nmat4(-37,2,-46,41,67,-69,-13,-98,-57,18,105,38,-127,47,-21,20)*p8+\nmat4(-30,-37,0,-10,-15,58,-5,-15,-4,-13,-51,-16,-66,-17,-111,16)*p9+\nmat4(-6,11,-33,-19,-53,-23,18,8,-32,35,-25,-22,-32,31,-32,21)*p10+\nmat4(-84,0,-105,-6,-22,-64,-8,13,8,-59,9,-32,-20,18,-26,-8)*p11)*vec4(.01069446,.007217103,.01067145,.01337191)+vec4(-.009872437,.01399231,.003932953,.06329346),0.0);\nvec4 h13=max((mat4(-124,-43,-30,22,-22,-16,6,56,-111,29,24,-82,73,13,14,-30)*p0+\nmat4(1,7,14,-16,9,-13,-15,61,19,19,8,65,3,-9,11,-18)*p1+\nmat4(8,8,-12,-17,-8,-6,25,34,29,7,-33,-8,27,-18,-17,-26)*p2+\nmat4(13,-5,0,18,-23,2,12,17,-19,-20,23,42,6,-21,11,-28)*p3+\nmat4(-127,2,-18,127,50,20,2,-47,29,23,43,42,20,-9,-28,-27)*p4+\nmat4(-23,-26,14,-26,11,-54,-9,-26,21,-58,-16,94,4,-60,-3,-60)*p5+\nmat4(13,-7,29,42,-8,-71,53,-23,-23,-92,46,101,13,20,-21,59)*p6+\nmat4(16,-122,4,-5,20,-6,36,-88,-22,2,70,-28,-9,-71,29,9)*p7+\nmat4(-101,-20,127,-53,47,10,-31,64,10,-61,-87,102,-2,30,-25,-118)*p8+\nmat4(-7,19,6,-3,-18,42,19,-32,5,52,22,-53,-14,53,-14,57)*p9+\nmat4(-10,33,-12,65,-14,25,12,26,8,66,-1,-2,-1,17,20,-24)*p10+\nmat4(-3,127,24,-14,71,-28,11,18,-24,1,-5,21,-41,44,-38,-6)*p11)*vec4(.0109187,.01436898,.0174703,.007549082)+vec4(-.04620361,-.3144531,.1976318,-.5039062),0.0);\nvec4 h14=max((mat4(15,-46,-82,-8,-36,-30,127,92,44,90,-32,-113,-1,20,-10,39)*p0+\nmat4(14,-15,-5,-10,8,4,31,-15,-4,20,-13,-47,14,35,9,52)*p1+\nmat4(-37,-13,-19,22,23,-10,13,33,27,-1,3,22,-3,-8,2,43)*p2+\nmat4(26,-2,12,36,15,6,-10,-64,19,15,7,-43,3,-35,-4,19)*p3+\nmat4(-9,-20,-1,55,-5,19,-27,67,-62,-50,23,-77,31,-13,-3,2)*p4+\nmat4(5,-7,3,-40,-3,-1,1,-59,-127,32,11,-14,-28,39,-29,-8)*p5+\nmat4(-12,14,-4,-59,23,-11,38,-12,5,68,34,-37,-21,-8,-35,-41)*p6+\nmat4(-38,2,6,-31,26,51,-18,-84,-24,-47,-15,-127,42,-91,-26,-74)*p7+\nmat4(-7,73,88,89,-16,-127,-37,45,15,-78,5,-95,4,49,42,-25)*p8+\nmat4(4,-8,16,-41,-22,-7,-24,25,-7,-28,11,9,-14,14,9,-72)*p9+\nmat4(62,42,-15,-8,14,36,0,0,31,52,-5,-6,22,-4,74,-109)*p10+\nmat4(-13,-5,15,-11,-2,-11,-5,-74,4,28,9,-52,0,61,59,4)*p11)*vec4(.008947315,.01038116,.01464886,.008763833)+vec4(-.4995117,.007511139,.05630493,-.1870117),0.0);\nvec4 h15=max((mat4(-6,-89,10,76,-11,-38,127,5,44,86,-46,-127,22,-127,0,13)*p0+\nmat4(-14,11,28,18,21,17,62,36,3,10,-100,-45,-10,8,-23,18)*p1+\nmat4(25,-16,-44,-20,1,-4,23,3,31,4,76,-42,35,-4,60,-46)*p2+\nmat4(8,4,-26,7,4,-41,-22,-2,-2,-29,14,-5,11,-13,7,-48)*p3+\nmat4(58,65,-20,73,-28,-124,62,30,-127,83,-11,-17,86,47,-45,-71)*p4+\nmat4(48,-2,-46,40,1,5,-12,-19,-10,44,94,16,15,53,30,-7)*p5+\nmat4(10,18,-82,-55,2,-1,-53,-79,76,-6,-72,72,-3,48,120,-43)*p6+\nmat4(27,43,32,-8,-42,6,40,-4,-11,-18,57,-48,0,21,40,-29)*p7+\nmat4(12,-52,-49,-9,-39,32,10,37,9,26,92,73,-27,28,-45,-125)*p8+\nmat4(-35,16,47,-5,-9,22,-105,-13,22,19,-5,-14,-26,8,-1,-34)*p9+\nmat4(19,-18,30,44,-17,-8,-25,18,-19,8,-31,0,-27,-24,43,29)*p10+\nmat4(-13,37,-21,-16,46,11,31,-47,0,-43,17,17,15,46,44,-41)*p11)*vec4(.009523318,.009428252,.006905305,.007395945)+vec4(-.08032227,.0824585,-.3132324,-.1497803),0.0);\nvec4 u0=(mat4(-3,-34,-31,-42,23,43,-37,11,54,56,-7,7,-54,-32,25,-43)*h0+\nmat4(-43,-53,-18,14,51,23,18,2,27,33,0,24,-38,-39,-13,-26)*h1+\nmat4(-38,-32,-12,-15,-46,-43,-37,-1,71,65,34,27,-14,-14,-25,-3)*h2+\nmat4(32,49,32,9,-25,-29,-52,-1,-69,-67,-92,-9,47,29,39,19)*h3+\nmat4(-39,1,-1,-11,78,46,50,30,2,3,-37,10,-10,7,14,-25)*h4+\nmat4(32,35,6,26,21,31,16,41,22,22,15,2,-32,-39,-45,9)*h5+\nmat4(15,20,47,23,35,41,18,1,-22,1,11,-29,15,42,33,30)*h6+\nmat4(-37,-20,-6,-14,-52,-31,-49,-26,93,69,62,38,-67,-84,-57,-20)*h7+\nmat4(35,18,25,42,-27,-35,7,-17,-12,-5,-20,-7,-2,7,19,25)*h8+\nmat4(-72,-48,-36,-38,-1,-6,-9,7,-81,-77,-39,-19,-52,-80,-14,-7)*h9+\nmat4(-46,44,7,-9,54,52,49,11,18,-10,83,3,-90,-107,-113,1)*h10+\nmat4(-127,-127,-58,-127,-50,-47,-47,-14,59,65,55,18,60,41,18,52)*h11+\nmat4(72,63,41,46,-76,-47,-27,-88,-6,-2,-1,7,6,-5,7,13)*h12+\nmat4(87,79,127,15,10,-54,-4,23,59,43,40,28,61,43,57,6)*h13+\nmat4(-23,-34,-34,-8,64,25,25,9,25,9,19,1,-20,-16,12,4)*h14+\nmat4(-44,-47,-37,-32,101,104,39,99,6,3,9,-2,-44,-52,-56,2)*h15)*vec4(.003502419,.003812041,.003663999,.008493431);\nvec4 u1=(mat4(-21,5,-69,-4,-40,-1,18,-15,-23,-13,1,6,52,-46,74,-39)*h0+\nmat4(-20,18,-65,15,21,14,-12,38,7,-18,-26,9,14,61,-5,0)*h1+\nmat4(-10,-13,3,127,4,21,-77,-5,-31,-3,-35,4,10,-63,-35,2)*h2+\nmat4(-30,-31,-2,3,-14,-18,-12,4,27,-37,77,10,127,97,64,-9)*h3+\nmat4(39,16,16,17,-20,-16,-127,8,-26,-19,13,15,17,4,5,4)*h4+\nmat4(10,17,-7,-110,-48,-106,77,-7,-41,-37,20,2,49,-24,89,-8)*h5+\nmat4(-8,17,87,-38,0,44,8,-1,-60,-58,-23,13,0,-2,-55,-2)*h6+\nmat4(-44,16,9,1,20,67,-7,-9,-62,-32,-22,-10,59,54,5,-5)*h7+\nmat4(-26,68,51,5,28,-3,-4,-2,14,22,86,24,14,39,-22,7)*h8+\nmat4(0,-81,-3,0,1,40,29,3,3,35,16,-2,-38,97,-48,-1)*h9+\nmat4(100,-77,58,33,-2,13,-18,0,4,-14,71,-3,10,15,-26,-7)*h10+\nmat4(45,73,-47,-8,35,20,38,0,-25,-5,-70,5,-38,-33,45,20)*h11+\nmat4(20,22,-2,4,-47,39,-48,-22,-16,15,6,-17,23,17,-81,-2)*h12+\nmat4(-17,-37,15,-1,97,85,33,-31,11,-34,-7,3,25,-59,4,-10)*h13+\nmat4(2,20,-29,-2,14,-41,-29,-6,39,-127,-5,5,45,30,12,-9)*h14+\nmat4(66,-9,-26,-7,-6,-23,70,4,-22,-95,40,-3,9,-7,33,7)*h15)*vec4(.004575204,.003740384,.003198488,.01372344);\nvec4 u2=(mat4(17,80,-9,-11,4,-4,34,20,116,22,-46,33,-9,-22,-81,71)*h0+\nmat4(-11,-26,20,59,-5,49,-48,-9,-42,17,-6,39,-2,-69,-2,54)*h1+\nmat4(16,-22,10,-11,4,53,-5,44,1,41,3,-29,-12,48,77,28)*h2+\nmat4(3,10,42,-43,9,-9,32,49,7,-4,66,10,16,11,-18,31)*h3+\nmat4(31,-8,21,-14,-14,42,19,-16,-4,29,62,39,4,-30,-77,24)*h4+\nmat4(-11,11,-8,62,6,14,-21,11,1,-127,-19,19,1,7,-25,2)*h5+\nmat4(-10,84,-10,-13,-9,32,49,-43,7,-9,56,-2,-13,-35,-89,17)*h6+\nmat4(-25,-27,35,-109,-7,-11,41,34,-1,22,9,-77,-4,-16,6,20)*h7+\nmat4(7,-2,-49,28,8,-4,29,65,9,54,-21,29,-127,-78,8,21)*h8+\nmat4(-5,-26,127,15,-2,24,0,29,-6,30,26,38,3,-56,3,26)*h9+\nmat4(42,-13,33,51,0,23,-41,-18,5,58,17,46,-3,32,-4,14)*h10+\nmat4(-16,-6,33,78,1,-3,66,54,5,10,3,-64,-9,-38,-23,-38)*h11+\nmat4(4,-24,-18,-48,-16,-33,47,26,1,-71,-1,-40,7,53,-63,-8)*h12+\nmat4(3,-12,4,-67,-14,127,-40,127,10,-47,40,-43,7,-8,-21,-42)*h13+\nmat4(84,17,-23,50,9,44,-11,-17,-3,-50,-17,4,-5,-46,29,1)*h14+\nmat4(-15,41,36,-8,5,-31,-44,-45,-1,-53,-66,-37,-4,24,37,19)*h15)*vec4(.01327102,.003464092,.004577274,.005567899);\nvec4 u3=(mat4(41,25,1,-27,-10,-22,19,-14,18,7,52,-14,74,-70,-32,17)*h0+\nmat4(39,113,-31,-20,-46,-13,5,-29,3,-32,-2,22,14,-3,-41,-33)*h1+\nmat4(-127,32,59,34,10,-14,2,14,5,40,-17,13,-21,2,29,-13)*h2+\nmat4(-20,111,-14,7,-11,-3,-76,-4,20,20,13,-6,-40,-11,30,13)*h3+\nmat4(3,-46,15,5,1,-55,53,13,-6,61,-47,-32,7,-45,-14,-4)*h4+\nmat4(111,-21,-35,-26,31,108,49,11,39,-44,34,-33,-34,-27,35,12)*h5+\nmat4(33,-42,-20,-5,-23,-100,-21,-18,-29,9,19,-11,38,53,-16,-8)*h6+\nmat4(-9,14,-2,30,0,-45,-26,-25,52,50,0,5,-20,-48,-10,14)*h7+\nmat4(-20,127,35,22,-42,83,-48,-9,-42,51,-13,9,-24,-41,-61,13)*h8+\nmat4(-3,-28,76,16,-12,-77,26,28,-4,-19,10,0,-37,-16,-6,37)*h9+\nmat4(12,98,127,86,8,-61,40,-4,-1,-49,-1,26,15,83,40,-24)*h10+\nmat4(20,-68,-38,-11,-76,-36,23,18,0,20,-6,27,1,-27,-11,13)*h11+\nmat4(-28,34,20,27,61,-83,-28,-12,27,5,73,-9,32,19,-20,38)*h12+\nmat4(26,23,-25,6,12,-23,-1,127,-25,63,15,23,-20,23,72,-6)*h13+\nmat4(-37,10,15,30,-22,-46,1,27,22,2,-3,-12,-10,88,17,17)*h14+\nmat4(12,-28,-10,-41,6,82,3,10,39,6,27,5,-35,11,-41,-8)*h15)*vec4(.006895019,.003860447,.008630616,.009033099);\nreturn mat4(u0,u1,u2,u3);\n}\n","\nint nth_bit(uint mask,int n){\nint bit=0;\nfor (int width=16; width>0; width>>=1){\nbit +=count_bits(mask&(1u\u003c\u003cbit + width) - 1u)\u003c=n?width:0;\n}\nreturn bit;\n}\nvoid main(){\nivec2 pixel=ivec2(gl_FragCoord.xy) - MARGIN,tile=tile_of(pixel);\nivec2 cell=cell_of(tile,nth_bit(masks_of(tile).z,slot_at(pixel)));\nwrite_cell(state_at(cell) + network(cell));\n}\n"],"tag":"nca-moss","label":"moss: a picture made of living cells, which heals when you scribble on it","pair":{"dark":"night","light":"paper"},"stills":{"dark":"data:image/webp;base64,UklGRpQBAABXRUJQVlA4TIgBAAAv/8K/EB8gJCBTRpmhEgiQKTsi9FDQtg3TP/IDPf8BUFfjHyS3kSRJUinpSrqS8TE4vHNmd7P2ioj+T8Cz/l//r//X//+tOLj+e8UGG8ZscP33QhlpikYyrv9eqPkwsbAxuP57ZaZubLAwM2aD67/XYbBnzJqKp07G9d/rYGz4SMVTNJLj9d8rMEhTFDaEpGJmHHRRuP67fMapG4WkI8lHNgbXf1dtisaMVZwicUNIijPj+u+STdE46GI2HzYKSfUprv8unDHr0xSN5Jj6Uyde/10vH6kiGbM+TUxMLgrXf9eLMyGpOOgjVczYdcXrv0umIycWNoSNiY0NFZ+D139XZ/DBbD5s1MHkI9d/F85IUzRmLmYTZ64LSfgcv/67RpwZB11XPHUX9eH134VjIflgmthILqpuHFz/XTt2UZipSD6SJnb8fIPrvwskJB3supAUk2Ph+u8VYNWN9CAx6Uijiuu/F4HpiYVPkc58UPHzja//LtBXzZ44+7ld/12g9f/6f/2//v83Og==","light":"data:image/webp;base64,UklGRpQBAABXRUJQVlA4TIgBAAAv/8K/EB8gJCBTRpmhEgiQKTsi9FDQtg3TP/IDPf8BUFfjHyS3kSRJUinpSrqS8TE4vHNmd7P2ioj+T8Cz/l//r//X//+tOLj+e8UGG8ZscP33QhlpikYyrv9eqPkwsbAxuP57ZaZubLAwM2aD67/XYbBnzJqKp07G9d/rYGz4SMVTNJLj9d8rMEhTFDaEpGJmHHRRuP67fMapG4WkI8lHNgbXf1dtisaMVZwicUNIijPj+u+STdE46GI2HzYKSfUprv8unDHr0xSN5Jj6Uyde/10vH6kiGbM+TUxMLgrXf9eLMyGpOOgjVczYdcXrv0umIycWNoSNiY0NFZ+D139XZ/DBbD5s1MHkI9d/F85IUzRmLmYTZ64LSfgcv/67RpwZB11XPHUX9eH134VjIflgmthILqpuHFz/XTt2UZipSD6SJnb8fIPrvwskJB3supAUk2Ph+u8VYNWN9CAx6Uijiuu/F4HpiYVPkc58UPHzja//LtBXzZ44+7ld/12g9f/6f/2//v83Og=="}});
})();
