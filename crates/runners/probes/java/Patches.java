package faultloc;

import faultloc.ClassFile.Attribute;
import faultloc.ClassFile.Bytes;
import faultloc.ClassFile.Member;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The two changes that the agent makes to bytecode. Neither adds a branch, so no stack map has to be computed. */
final class Patches {
  private static final int NOP = 0x00;
  private static final int BIPUSH = 0x10;
  private static final int LDC_W = 0x13;
  private static final int ILOAD = 0x15;
  private static final int ALOAD = 0x19;
  private static final int AASTORE = 0x53;
  private static final int DUP = 0x59;
  private static final int ARETURN = 0xb0;
  private static final int RETURN = 0xb1;
  private static final int INVOKESTATIC = 0xb8;
  private static final int ANEWARRAY = 0xbd;
  private static final int CHECKCAST = 0xc0;

  private static final String DISPATCH =
      "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;";
  /** Two names, the target, the array twice, an index and an argument. */
  private static final int DISPATCH_STACK = 7;
  /** What goes before an initializer is a multiple of four long, since a switch is aligned so. */
  private static final int PROLOGUE = 8;

  private static final int LONGEST_CODE = 65_000;

  private Patches() {}

  /** Renames each method that has an interceptor, and puts one in its place that calls {@link Call#dispatch}. */
  static void intercept(ClassFile type) throws IOException {
    for (Member original : new ArrayList<>(type.methods)) {
      String name = type.text(original.name);
      String method = type.name() + "." + name;
      if (!Call.INTERCEPTORS.containsKey(method) || type.attribute(original.attributes, "Code") == null) {
        continue;
      }
      String newName = name + "$faultloc" + type.methods.size();
      Member standIn = new Member();
      standIn.access = original.access;
      standIn.name = original.name;
      standIn.descriptor = original.descriptor;
      standIn.attributes.add(new Attribute(type.addText("Code"), dispatching(type, original, method, newName)));
      type.methods.add(standIn);
      original.name = type.addText(newName);
      original.access = original.access & ClassFile.STATIC | ClassFile.PRIVATE | ClassFile.SYNTHETIC;
    }
  }

  /** The method may take objects and ints, and give an object or nothing. */
  private static byte[] dispatching(ClassFile type, Member original, String method, String newName)
      throws IOException {
    String descriptor = type.text(original.descriptor);
    Bytes code = new Bytes();
    code.u1(LDC_W).u2(type.addString(method));
    code.u1(LDC_W).u2(type.addString(newName));
    int local = 0;
    if ((original.access & ClassFile.STATIC) == 0) {
      code.u1(ALOAD).u1(local++);
    } else {
      code.u1(LDC_W).u2(type.addString(type.name().replace('/', '.')));
      code.u1(INVOKESTATIC).u2(type.addMethod("java/lang/Class", "forName", "(Ljava/lang/String;)Ljava/lang/Class;"));
    }

    String parameters = parameterKinds(descriptor);
    code.u1(BIPUSH).u1(parameters.length());
    code.u1(ANEWARRAY).u2(type.addClass("java/lang/Object"));
    for (int at = 0; at < parameters.length(); at++) {
      code.u1(DUP).u1(BIPUSH).u1(at);
      if (parameters.charAt(at) == 'I') {
        code.u1(ILOAD).u1(local++);
        code.u1(INVOKESTATIC).u2(type.addMethod("java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;"));
      } else {
        code.u1(ALOAD).u1(local++);
      }
      code.u1(AASTORE);
    }
    code.u1(INVOKESTATIC).u2(type.addMethod("faultloc/Call", "dispatch", DISPATCH));

    String result = descriptor.substring(descriptor.indexOf(')') + 1);
    if (result.equals("V")) {
      code.u1(RETURN);
    } else if (result.startsWith("L")) {
      code.u1(CHECKCAST).u2(type.addClass(result.substring(1, result.length() - 1))).u1(ARETURN);
    } else {
      throw new IOException("cannot intercept " + method + descriptor);
    }
    Bytes attribute = new Bytes().u2(DISPATCH_STACK).u2(local).u4(code.size()).all(code.toByteArray());
    // No handlers, and no attributes.
    return attribute.u2(0).u2(0).toByteArray();
  }

  /** One letter for each parameter: `I` for an int, and `L` or `[` for an object. */
  private static String parameterKinds(String descriptor) throws IOException {
    StringBuilder kinds = new StringBuilder();
    for (int at = 1; descriptor.charAt(at) != ')'; at++) {
      if ("IL[".indexOf(descriptor.charAt(at)) < 0) {
        throw new IOException("cannot intercept a method of " + descriptor);
      }
      kinds.append(descriptor.charAt(at));
      while (descriptor.charAt(at) == '[') {
        at++;
      }
      if (descriptor.charAt(at) == 'L') {
        at = descriptor.indexOf(';', at);
      }
    }
    return kinds.toString();
  }

  /** Has the static initializer tell the probe when it starts and ends. Says whether there is one. */
  static boolean watchInitializer(ClassFile type) throws IOException {
    for (Member method : type.methods) {
      // In Java an initializer has no return statement, so it ends at its last instruction or throws.
      if (type.text(method.name).equals("<clinit>") && type.isFromJava()) {
        Attribute code = type.attribute(method.attributes, "Code");
        code.content = watched(type, code.content);
        return true;
      }
    }
    return false;
  }

  private static byte[] watched(ClassFile type, byte[] attribute) throws IOException {
    DataInputStream input = new DataInputStream(new ByteArrayInputStream(attribute));
    int stack = input.readUnsignedShort();
    int locals = input.readUnsignedShort();
    byte[] body = ClassFile.take(input, input.readInt() - 1);
    if (input.readUnsignedByte() != RETURN || body.length > LONGEST_CODE) {
      return attribute;
    }
    int name = type.addString(type.name());
    Bytes code = new Bytes();
    code.u1(LDC_W).u2(name).u1(INVOKESTATIC).u2(probeMethod(type, "initializing")).u1(NOP).u1(NOP);
    code.all(body);
    code.u1(LDC_W).u2(name).u1(INVOKESTATIC).u2(probeMethod(type, "initialized")).u1(RETURN);

    Bytes output = new Bytes().u2(stack + 1).u2(locals).u4(code.size()).all(code.toByteArray());
    int handlers = input.readUnsignedShort();
    output.u2(handlers);
    for (int left = handlers; left > 0; left--) {
      // Its start, its end, its code, and the class that it catches.
      output.u2(input.readUnsignedShort() + PROLOGUE);
      output.u2(input.readUnsignedShort() + PROLOGUE);
      output.u2(input.readUnsignedShort() + PROLOGUE);
      output.u2(input.readUnsignedShort());
    }
    // The others, which name local variables for debuggers, are left out.
    List<Attribute> kept = new ArrayList<>();
    for (Attribute inner : ClassFile.readAttributes(input)) {
      if (type.text(inner.name).equals("LineNumberTable")) {
        kept.add(new Attribute(inner.name, movedLines(inner.content)));
      } else if (type.text(inner.name).equals("StackMapTable")) {
        kept.add(new Attribute(inner.name, StackMap.moved(inner.content, PROLOGUE)));
      }
    }
    ClassFile.writeAttributes(kept, output);
    return output.toByteArray();
  }

  private static int probeMethod(ClassFile type, String name) throws IOException {
    return type.addMethod("faultloc/Probe", name, "(Ljava/lang/String;)V");
  }

  private static byte[] movedLines(byte[] table) {
    Bytes moved = new Bytes().u2(ClassFile.u2(table, 0));
    for (int at = 2; at < table.length; at += 4) {
      moved.u2(ClassFile.u2(table, at) + PROLOGUE).u2(ClassFile.u2(table, at + 2));
    }
    return moved.toByteArray();
  }
}
