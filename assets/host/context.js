// WebGL2, as in engine/gl.py.

import { createElement, sleep } from "./dom.js";

/**
 * Browsers allow a page only about 16 contexts. So exports share one, but only if their host code
 * is identical, as `hostHash` shows.
 */
function getSharedState(hostHash) {
  const key = Symbol.for(`nca-viewer context ${hostHash}`);
  if (!globalThis[key] || globalThis[key].gl.isContextLost()) {
    const options = { antialias: false, depth: false, powerPreference: "low-power" };
    const gl = createElement("canvas").getContext("webgl2", options);
    if (!gl) throw new Error("WebGL2 is not available");
    globalThis[key] = { gl, programsBySource: new Map(), fence: null };
  }
  return globalThis[key];
}

/** One element's GPU resources. A rect is [x, y, width, height]. */
export class GLContext {
  #manifest;
  #shared;
  #programsByPass = new Map();
  #resources = new Set(); // Textures and framebuffers.

  constructor(manifest) {
    this.#manifest = manifest;
    this.#shared = getSharedState(manifest.hostHash);
    this.gl = this.#shared.gl;
  }

  /** Marks the end of the work that `waitUntilIdle` waits for. */
  submit() {
    const { gl } = this;
    this.#throwIfLost();
    gl.deleteSync(this.#shared.fence);
    this.#shared.fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
  }

  /** Resolves in the first frame with no pending work. Any earlier query would block the page. */
  async waitUntilIdle() {
    const shared = this.#shared;
    do await new Promise(requestAnimationFrame);
    while (shared.fence && this.#isPending(shared.fence));
    this.#throwIfLost();
  }

  /** Calls `runPasses`, and resolves to the milliseconds until no work is pending. */
  async measurePasses(runPasses) {
    const startTime = performance.now();
    runPasses();
    this.submit();
    do await sleep(0);
    while (this.#isPending(this.#shared.fence));
    this.#throwIfLost();
    return performance.now() - startTime;
  }

  enableFloatTargets() {
    if (!this.gl.getExtension("EXT_color_buffer_float")) {
      throw new Error("EXT_color_buffer_float is not supported");
    }
  }

  /** Whether one pass can write `textureCount` float textures. */
  supportsFloatTarget(textureCount) {
    const { gl } = this;
    if (textureCount > gl.getParameter(gl.MAX_DRAW_BUFFERS)) return false;
    const target = this.#createFramebuffer(gl.RGBA32F, [1, 1], textureCount);
    const isSupported = this.#isFramebufferComplete();
    this.deleteRenderTarget(target);
    return isSupported;
  }

  /** `pixels` is a Float32Array, an ImageBitmap or undefined. */
  createTexture(format, size, pixels) {
    const { gl } = this;
    const texture = gl.createTexture();
    const levelCount = format === gl.RGBA8 ? 1 + Math.floor(Math.log2(Math.max(...size))) : 1;
    this.setFilters(texture, gl.NEAREST, gl.NEAREST);
    gl.texStorage2D(gl.TEXTURE_2D, levelCount, format, ...size);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
    if (pixels) this.writePixels(texture, [0, 0, ...size], pixels);
    this.#resources.add(texture);
    return texture;
  }

  /** A table of floats, laid out as in engine/network.py. */
  createTableTexture({ rowCount, values }) {
    return this.createTexture(this.gl.RGBA32F, [values.length / 4 / rowCount, rowCount], values);
  }

  createRenderTarget(format, size, textureCount = 1) {
    const target = this.#createFramebuffer(format, size, textureCount);
    if (!this.#isFramebufferComplete()) {
      throw new Error(`a framebuffer with ${textureCount} attachments is not supported`);
    }
    return target;
  }

  deleteRenderTarget({ framebuffer, textures }) {
    this.deleteResources([framebuffer, ...textures]);
  }

  #createFramebuffer(format, size, textureCount) {
    const { gl } = this;
    const framebuffer = gl.createFramebuffer();
    this.#resources.add(framebuffer);
    const textures = Array.from({ length: textureCount }, () => this.createTexture(format, size));
    const attachments = textures.map((_, index) => gl.COLOR_ATTACHMENT0 + index);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    textures.forEach((texture, index) => {
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachments[index], gl.TEXTURE_2D, texture, 0);
    });
    gl.drawBuffers(attachments);
    return { framebuffer, textures, size };
  }

  /** iPhones limit the total size of a pixel's attachments, as well as their number. */
  #isFramebufferComplete() {
    const { gl } = this;
    return gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE;
  }

  setFilters(texture, minFilter, magFilter) {
    const { gl } = this;
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, minFilter);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, magFilter);
  }

  generateMipmap(texture) {
    const { gl } = this;
    this.setFilters(texture, gl.LINEAR_MIPMAP_LINEAR, gl.LINEAR);
    gl.generateMipmap(gl.TEXTURE_2D);
  }

  writePixels(texture, rect, pixels) {
    const { gl } = this;
    const type = pixels instanceof Float32Array ? gl.FLOAT : gl.UNSIGNED_BYTE;
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, ...rect, gl.RGBA, type, pixels);
  }

  /** `ArrayType` is Float32Array or Uint32Array, to match the target's format. */
  readPixels(target, attachmentIndex, rect, ArrayType) {
    const { gl } = this;
    const pixels = new ArrayType(4 * rect[2] * rect[3]);
    const [format, type] =
      ArrayType === Float32Array ? [gl.RGBA, gl.FLOAT] : [gl.RGBA_INTEGER, gl.UNSIGNED_INT];
    gl.bindFramebuffer(gl.FRAMEBUFFER, target.framebuffer);
    gl.readBuffer(gl.COLOR_ATTACHMENT0 + attachmentIndex);
    gl.readPixels(...rect, format, type, pixels);
    return pixels;
  }

  deleteResources(resources = this.#resources) {
    for (const resource of resources) {
      this.#resources.delete(resource);
      if (resource instanceof WebGLTexture) this.gl.deleteTexture(resource);
      else this.gl.deleteFramebuffer(resource);
    }
  }

  hasPass(name) {
    return this.#programsByPass.has(name);
  }

  /** Compiles the passes that no element has compiled yet, without blocking the page. */
  async compilePasses(names) {
    const { shaderChunks, passes } = this.#manifest;
    const { programsBySource } = this.#shared;
    const joinChunks = (indices) => indices.map((index) => shaderChunks[index]).join("");
    const compilePass = async (name) => {
      const vertex = joinChunks(passes[name].vertex);
      const fragment = joinChunks(passes[name].fragment);
      const key = vertex + fragment;
      if (!programsBySource.has(key))
        programsBySource.set(key, this.#linkProgram(vertex, fragment));
      this.#programsByPass.set(name, await programsBySource.get(key));
    };
    await Promise.all(names.map(compilePass));
  }

  /**
   * Draws one triangle that covers `rect`, or else `pointCount` points. A null `target` is the
   * canvas. Uniforms that the pass does not declare are ignored.
   */
  runPass(name, target, uniforms, { rect = [0, 0, ...target.size], pointCount = 0 } = {}) {
    const { gl } = this;
    const { program, activeUniforms } = this.#programsByPass.get(name);
    gl.useProgram(program);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target?.framebuffer ?? null);
    gl.viewport(...rect);
    let textureUnit = 0;
    const bindIfTexture = (value) => {
      if (!(value instanceof WebGLTexture || value === null)) return value;
      gl.activeTexture(gl.TEXTURE0 + textureUnit);
      gl.bindTexture(gl.TEXTURE_2D, value);
      return textureUnit++;
    };
    for (const { uniformName, location, setter } of activeUniforms) {
      const value = uniforms[uniformName];
      if (value !== undefined) gl[setter](location, [value].flat(2).map(bindIfTexture));
    }
    if (pointCount) gl.drawArrays(gl.POINTS, 0, pointCount);
    else gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  async #linkProgram(vertexSource, fragmentSource) {
    const { gl } = this;
    const program = gl.createProgram();
    const parallelCompile = gl.getExtension("KHR_parallel_shader_compile");
    await sleep(0); // Some browsers compile on the main thread, so each program gets its own task.
    const attachShader = (type, source) => {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return shader;
    };
    const shaders = [
      attachShader(gl.VERTEX_SHADER, vertexSource),
      attachShader(gl.FRAGMENT_SHADER, fragmentSource),
    ];
    gl.linkProgram(program);
    this.submit();
    do await this.waitUntilIdle();
    while (
      parallelCompile &&
      !gl.getProgramParameter(program, parallelCompile.COMPLETION_STATUS_KHR)
    );
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      const shaderLogs = shaders.map((shader) => gl.getShaderInfoLog(shader));
      throw new Error([gl.getProgramInfoLog(program), ...shaderLogs].join("\n"));
    }
    return { program, activeUniforms: getActiveUniforms(gl, program) };
  }

  #isPending(fence) {
    return this.gl.clientWaitSync(fence, 0, 0) === this.gl.TIMEOUT_EXPIRED;
  }

  #throwIfLost() {
    if (this.gl.isContextLost()) throw new Error("the WebGL context was lost");
  }
}

function getActiveUniforms(gl, program) {
  const settersByType = {
    [gl.FLOAT]: "uniform1fv",
    [gl.FLOAT_VEC2]: "uniform2fv",
    [gl.FLOAT_VEC3]: "uniform3fv",
    [gl.FLOAT_VEC4]: "uniform4fv",
    [gl.INT_VEC2]: "uniform2iv",
    [gl.UNSIGNED_INT]: "uniform1uiv",
  };
  return Array.from({ length: gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS) }, (_, index) => {
    const { name, type } = gl.getActiveUniform(program, index);
    return {
      uniformName: name.replace("[0]", ""),
      location: gl.getUniformLocation(program, name),
      setter: settersByType[type] ?? "uniform1iv", // An int, a bool or a sampler.
    };
  });
}
