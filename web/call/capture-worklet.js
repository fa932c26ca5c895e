/** An audio worklet that posts the microphone's sound in 20 ms pieces of 16 bits. */

// TypeScript has no types for a worklet's scope.
const { AudioWorkletProcessor, registerProcessor, sampleRate } = /** @type {any} */ (globalThis);

class Capture extends AudioWorkletProcessor {
  piece = new Int16Array(Math.floor(sampleRate / 50));
  filled = 0;

  /** @param {Float32Array[][]} inputs */
  process([[samples = new Float32Array(128)]]) {
    for (const sample of samples) {
      this.piece[this.filled] = Math.max(-1, Math.min(1, sample)) * 32767;
      this.filled = (this.filled + 1) % this.piece.length;
      if (!this.filled) this.port.postMessage(this.piece);
    }
    return true;
  }
}

registerProcessor("capture", Capture);
