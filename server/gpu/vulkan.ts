import koffi, { type LibraryHandle } from "koffi";

export interface VulkanGpu {
  name: string;
  isIntegrated: boolean;
}

// Of vulkan_core.h: the size and type of VkInstanceCreateInfo, and the start of VkPhysicalDeviceProperties.
const CREATE_INFO = { bytes: 64, type: 1 };
const PROPERTIES = { bytes: 1024, typeAt: 16, nameAt: 20 };
const [INTEGRATED, DISCRETE] = [1, 2];
const MOST_DEVICES = 64;

/** The devices that ggml would take. GGML_VK_VISIBLE_DEVICES may name any, even one in software. */
export function surveyVulkan(): VulkanGpu[] {
  let loader: LibraryHandle;
  try {
    loader = koffi.load(process.platform === "win32" ? "vulkan-1.dll" : "libvulkan.so.1");
  } catch {
    return [];
  }
  const info = Buffer.alloc(CREATE_INFO.bytes);
  info.writeInt32LE(CREATE_INFO.type);
  const [instance, handles, count] = [
    new BigUint64Array(1),
    new BigUint64Array(MOST_DEVICES),
    Uint32Array.of(MOST_DEVICES),
  ];
  if (loader.func("int vkCreateInstance(void*, void*, void*)")(info, null, instance) !== 0) return [];
  if (loader.func("int vkEnumeratePhysicalDevices(uint64_t, void*, void*)")(instance[0], count, handles) < 0)
    count[0] = 0;
  const named = process.env.GGML_VK_VISIBLE_DEVICES?.match(/\d+/g)?.map(Number);
  const gpus = [...handles.subarray(0, count[0])].flatMap((handle, index) => {
    const properties = Buffer.alloc(PROPERTIES.bytes);
    loader.func("void vkGetPhysicalDeviceProperties(uint64_t, void*)")(handle, properties);
    const type = properties.readInt32LE(PROPERTIES.typeAt);
    const name = properties.toString("utf8", PROPERTIES.nameAt, properties.indexOf(0, PROPERTIES.nameAt));
    if (named) return named.includes(index) ? [{ name, isIntegrated: false }] : [];
    return type === INTEGRATED || type === DISCRETE ? [{ name, isIntegrated: type === INTEGRATED }] : [];
  });
  loader.func("void vkDestroyInstance(uint64_t, void*)")(instance[0], null);
  return gpus;
}
