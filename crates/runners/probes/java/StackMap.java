package faultloc;

import faultloc.ClassFile.Bytes;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;

/** The table of types that the JVM verifies a method by. See section 4.7.4 of its specification. */
final class StackMap {
  // The kinds of frame. Below ONE_ON_STACK_EXTENDED, a kind also holds the distance from the frame before.
  private static final int ONE_ON_STACK = 64;
  private static final int ONE_ON_STACK_EXTENDED = 247;
  private static final int SAME_EXTENDED = 251;
  private static final int FULL = 255;

  // The types that have an operand.
  private static final int OBJECT = 7;
  private static final int UNINITIALIZED = 8;

  private final DataInputStream input;
  private final Bytes output = new Bytes();
  private final int shift;

  private StackMap(byte[] table, int shift) {
    this.input = new DataInputStream(new ByteArrayInputStream(table));
    this.shift = shift;
  }

  /** The table for the same code with `shift` bytes before it. */
  static byte[] moved(byte[] table, int shift) throws IOException {
    StackMap map = new StackMap(table, shift);
    int frames = map.copyCount();
    for (int frame = 0; frame < frames; frame++) {
      map.copyFrame(frame == 0 ? shift : 0);
    }
    return map.output.toByteArray();
  }

  private void copyFrame(int further) throws IOException {
    int kind = input.readUnsignedByte();
    int distance;
    if (kind < ONE_ON_STACK_EXTENDED) {
      distance = kind % ONE_ON_STACK;
      kind = kind < ONE_ON_STACK ? SAME_EXTENDED : ONE_ON_STACK_EXTENDED;
    } else {
      distance = input.readUnsignedShort();
    }
    output.u1(kind).u2(distance + further);
    if (kind == FULL) {
      copyTypes(copyCount());
      copyTypes(copyCount());
    } else {
      copyTypes(kind == ONE_ON_STACK_EXTENDED ? 1 : kind - SAME_EXTENDED);
    }
  }

  private int copyCount() throws IOException {
    int count = input.readUnsignedShort();
    output.u2(count);
    return count;
  }

  private void copyTypes(int count) throws IOException {
    for (int left = count; left > 0; left--) {
      int type = input.readUnsignedByte();
      output.u1(type);
      if (type == OBJECT) {
        output.u2(input.readUnsignedShort());
      } else if (type == UNINITIALIZED) {
        output.u2(input.readUnsignedShort() + shift);
      }
    }
  }
}
