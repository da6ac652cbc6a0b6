package faultloc;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A compiled class, taken apart as far as chapter 4 of the JVM's specification is needed here. */
final class ClassFile {
  static final int PRIVATE = 0x2;
  static final int STATIC = 0x8;
  static final int SYNTHETIC = 0x1000;

  private static final int UTF8 = 1;
  private static final int LONG = 5;
  private static final int DOUBLE = 6;
  private static final int CLASS = 7;
  private static final int STRING = 8;
  private static final int FIELD = 9;
  private static final int METHOD = 10;
  private static final int NAME_AND_TYPE = 12;
  /** How many bytes follow each tag in the constant pool. */
  private static final int[] SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

  /** A field or a method. */
  static final class Member {
    int access;
    int name;
    int descriptor;
    List<Attribute> attributes = new ArrayList<>();
  }

  static final class Attribute {
    final int name;
    byte[] content;

    Attribute(int name, byte[] content) {
      this.name = name;
      this.content = content;
    }
  }

  /** Bytes that are being put together, with numbers as class files have them. */
  static final class Bytes extends ByteArrayOutputStream {
    Bytes u1(int value) {
      write(value);
      return this;
    }

    Bytes u2(int value) {
      return u1(value >> 8).u1(value);
    }

    Bytes u4(int value) {
      return u2(value >> 16).u2(value);
    }

    Bytes all(byte[] bytes) {
      write(bytes, 0, bytes.length);
      return this;
    }
  }

  final List<Member> methods;

  private final byte[] version;
  /** Each with its tag. The first, and the one after a long or a double, are empty. */
  private final List<byte[]> constants = new ArrayList<>();
  /** The access flags, the class, its superclass and its interfaces. */
  private final byte[] header;

  private final List<Member> fields;
  private final List<Attribute> attributes;

  ClassFile(byte[] bytes) throws IOException {
    DataInputStream input = new DataInputStream(new ByteArrayInputStream(bytes));
    version = take(input, 8);
    constants.add(new byte[0]);
    for (int count = input.readUnsignedShort(); constants.size() < count; ) {
      int start = bytes.length - input.available();
      int tag = input.readUnsignedByte();
      input.skipBytes(tag == UTF8 ? input.readUnsignedShort() : SIZES[tag]);
      constants.add(Arrays.copyOfRange(bytes, start, bytes.length - input.available()));
      if (tag == LONG || tag == DOUBLE) {
        constants.add(new byte[0]);
      }
    }
    int interfaces = u2(bytes, bytes.length - input.available() + 6);
    header = take(input, 8 + 2 * interfaces);
    fields = readMembers(input);
    methods = readMembers(input);
    attributes = readAttributes(input);
  }

  static int u2(byte[] bytes, int at) {
    return (bytes[at] & 0xff) << 8 | bytes[at + 1] & 0xff;
  }

  static byte[] take(DataInputStream input, int count) throws IOException {
    byte[] bytes = new byte[count];
    input.readFully(bytes);
    return bytes;
  }

  static List<Attribute> readAttributes(DataInputStream input) throws IOException {
    List<Attribute> attributes = new ArrayList<>();
    for (int left = input.readUnsignedShort(); left > 0; left--) {
      attributes.add(new Attribute(input.readUnsignedShort(), take(input, input.readInt())));
    }
    return attributes;
  }

  static void writeAttributes(List<Attribute> attributes, Bytes output) {
    output.u2(attributes.size());
    for (Attribute attribute : attributes) {
      output.u2(attribute.name).u4(attribute.content.length).all(attribute.content);
    }
  }

  private static List<Member> readMembers(DataInputStream input) throws IOException {
    List<Member> members = new ArrayList<>();
    for (int left = input.readUnsignedShort(); left > 0; left--) {
      Member member = new Member();
      member.access = input.readUnsignedShort();
      member.name = input.readUnsignedShort();
      member.descriptor = input.readUnsignedShort();
      member.attributes = readAttributes(input);
      members.add(member);
    }
    return members;
  }

  byte[] toBytes() {
    if (constants.size() > 0xffff) {
      throw new IllegalStateException("too many constants");
    }
    Bytes output = new Bytes().all(version).u2(constants.size());
    for (byte[] constant : constants) {
      output.all(constant);
    }
    output.all(header);
    for (List<Member> members : Arrays.asList(fields, methods)) {
      output.u2(members.size());
      for (Member member : members) {
        writeAttributes(member.attributes, output.u2(member.access).u2(member.name).u2(member.descriptor));
      }
    }
    writeAttributes(attributes, output);
    return output.toByteArray();
  }

  String text(int index) {
    byte[] constant = constants.get(index);
    try {
      return new DataInputStream(new ByteArrayInputStream(constant, 1, constant.length - 1)).readUTF();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** The text that a constant for a class or a string points at. */
  private String textBehind(int index) {
    return index == 0 ? "" : text(u2(constants.get(index), 1));
  }

  /** With slashes, as all names of classes are here. */
  String name() {
    return textBehind(u2(header, 2));
  }

  /** Null if there is none of that name. */
  Attribute attribute(List<Attribute> among, String name) {
    for (Attribute attribute : among) {
      if (text(attribute.name).equals(name)) {
        return attribute;
      }
    }
    return null;
  }

  boolean isFromJava() {
    Attribute source = attribute(attributes, "SourceFile");
    return source == null || text(u2(source.content, 0)).endsWith(".java");
  }

  /** Its superclass, and the classes whose fields it uses. */
  Set<String> classesReliedOn() {
    Set<String> classes = new HashSet<>();
    classes.add(textBehind(u2(header, 4)));
    for (byte[] constant : constants) {
      if (constant.length > 0 && constant[0] == FIELD) {
        classes.add(textBehind(u2(constant, 1)));
      }
    }
    return classes;
  }

  /** All that other classes are compiled against. Each entry is a name, a space, and what it stands for. */
  Set<String> signature() {
    Set<String> signature = new HashSet<>();
    signature.add("extends " + textBehind(u2(header, 4)));
    for (int at = 8; at < header.length; at += 2) {
      signature.add("implements " + textBehind(u2(header, at)));
    }
    for (List<Member> members : Arrays.asList(fields, methods)) {
      for (Member member : members) {
        if ((member.access & (PRIVATE | SYNTHETIC)) == 0 && !text(member.name).equals("<clinit>")) {
          signature.add(text(member.name) + " " + member.access + text(member.descriptor) + valueOf(member));
        }
      }
    }
    return signature;
  }

  /** The value of a constant, which the compiler copies into the classes that use it. */
  private String valueOf(Member member) {
    Attribute value = attribute(member.attributes, "ConstantValue");
    if (value == null) {
      return "";
    }
    int index = u2(value.content, 0);
    return constants.get(index)[0] == STRING ? textBehind(index) : Arrays.toString(constants.get(index));
  }

  int addText(String text) throws IOException {
    Bytes constant = new Bytes().u1(UTF8);
    new DataOutputStream(constant).writeUTF(text);
    return add(constant);
  }

  int addString(String text) throws IOException {
    return add(new Bytes().u1(STRING).u2(addText(text)));
  }

  int addClass(String name) throws IOException {
    return add(new Bytes().u1(CLASS).u2(addText(name)));
  }

  int addMethod(String owner, String name, String descriptor) throws IOException {
    int nameAndType = add(new Bytes().u1(NAME_AND_TYPE).u2(addText(name)).u2(addText(descriptor)));
    return add(new Bytes().u1(METHOD).u2(addClass(owner)).u2(nameAndType));
  }

  private int add(Bytes constant) {
    constants.add(constant.toByteArray());
    return constants.size() - 1;
  }
}
