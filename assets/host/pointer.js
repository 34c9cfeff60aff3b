const DRAG_THRESHOLD_PIXELS = 4;

/**
 * Calls `onSegment(start, end)` along each pointer stroke. Points are in the canvas's own CSS
 * pixels, so CSS transforms do not affect them.
 */
export function addStrokeListener(canvas, onSegment) {
  let downEvent;
  let lastPoint; // Undefined between strokes.
  let isDrag = false;

  function extendStroke(event) {
    if (!lastPoint) return;
    const point = [event.offsetX, event.offsetY];
    onSegment(lastPoint, point);
    lastPoint = point;
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    downEvent = event;
    lastPoint = [event.offsetX, event.offsetY];
    isDrag = false;
    if (event.pointerType !== "touch") extendStroke(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!lastPoint) return;
    const deltaX = Math.abs(event.clientX - downEvent.clientX);
    const deltaY = Math.abs(event.clientY - downEvent.clientY);
    // A touch that moves vertically is a scroll gesture.
    const distance = event.pointerType === "touch" ? deltaX - deltaY : deltaX + deltaY;
    isDrag ||= distance > DRAG_THRESHOLD_PIXELS;
    if (isDrag) extendStroke(event);
  });
  canvas.addEventListener("pointerup", (event) => {
    extendStroke(event);
    lastPoint = undefined;
  });
  canvas.addEventListener("pointercancel", () => {
    lastPoint = undefined;
  });

  // Inside a link, a click follows it, but a stroke neither follows nor drags it.
  canvas.addEventListener("mousedown", (event) => event.preventDefault());
  canvas.addEventListener("click", (event) => {
    if (isDrag) event.preventDefault();
  });
}

/** Calls `onMove` with the pointer's position, as for a stroke, or with nothing once it leaves. */
export function addHoverListener(canvas, onMove) {
  // After a stroke, WebKit reports that the pointer leaves and enters again, without moving.
  for (const type of ["pointerenter", "pointermove"]) {
    canvas.addEventListener(type, (event) => onMove([event.offsetX, event.offsetY]));
  }
  canvas.addEventListener("pointerleave", () => onMove());
}
